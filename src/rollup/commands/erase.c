/* DELETE from a rollup's view, bitkit_rollup_forget(), and what rb_dictionary_forget() asks of
 * rollups. */
#include "prelude.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "roaring/sql/datum.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "follow/records.h"
#include "roaring/core/accumulator.h"
#include "rollup/commands/erase.h"
#include "rollup/commands/manage.h"
#include "rollup/measure/measure.h"
#include "rollup/store/compact.h"
#include "rollup/store/sweep.h"
#include "server/catalog.h"

typedef struct Erasure
{
	BkParts parts;
	BkLabels leaves;
	List *measures;
	const BkSet *ids[2]; /* by width */
} Erasure;

/* Two sweeps that took the same parts in different orders would deadlock. */
static void
begin_erasure(Erasure *erasure, Oid view)
{
	LockRelationOid(view, ShareUpdateExclusiveLock);

	BkRollup *rollup = bk_lock_rollup(view, RowExclusiveLock);

	if (rollup->mode == BK_FOLLOWS_ALL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot erase from rollup \"%s\", which keeps no history", get_rel_name(view)),
			errhint("Delete the rows from \"%s\".", get_rel_name(rollup->source)));
	*erasure = (Erasure){.leaves = bk_labels_of(bk_followed_leaves(&rollup->follower),
												bk_latest_records(&rollup->follower))};
	bk_parts_open(&erasure->parts, rollup, RowExclusiveLock);
}

/* Where deletes are followed, a leaf's parts must go on matching its rows. */
static bool
is_history(const Erasure *erasure, BkPart part)
{
	const BkRollupQuery *query = erasure->parts.query;
	int64 label = bk_part_number(query, part, BK_PART_LEAF);

	return label != BK_ANCHOR_LABEL &&
		   (query->mode == BK_KEEPS_DELETED || !bk_has_label(erasure->leaves, label));
}

/* The checksum stays, since the leaf may still have the rows. */
static BkEdit
expire_part(const BkRollupQuery *query, BkPart part, pg_attribute_unused() ItemPointer row,
			void *erasure)
{
	int64 rows = bk_part_number(query, part, BK_PART_ROWS);
	int first_measure = query->key_count + BK_PART_MISSING;

	if (!is_history(erasure, part))
		return BK_LEAVE;
	if (query->mode != BK_KEEPS_DELETED ||
		bk_part_number(query, part, BK_PART_LEAF) == BK_HISTORY_LABEL)
		return BK_DELETE;
	if (rows == 0)
		return BK_LEAVE;
	bk_set_part_number(query, part, BK_PART_DELETED,
					   bk_part_number(query, part, BK_PART_DELETED) - rows);
	bk_set_part_number(query, part, BK_PART_ROWS, 0);
	memset(part.nulls + first_measure, true, query->part_layout->natts - first_measure);
	return BK_REPLACE;
}

bool
bk_expire_group(Oid view, TupleTableSlot *row)
{
	Erasure erasure;
	ListCell *item;

	begin_erasure(&erasure, view);

	BkPart group = bk_empty_part(erasure.parts.query);

	foreach (item, erasure.parts.query->keys)
	{
		const TargetEntry *key = lfirst(item);

		if (key->resjunk || key->resno > row->tts_tupleDescriptor->natts ||
			TupleDescAttr(row->tts_tupleDescriptor, key->resno - 1)->atttypid !=
				exprType((Node *) key->expr))
			elog(ERROR, "view \"%s\" does not show the keys of its rollup", get_rel_name(view));
		group.values[foreach_current_index(item)] =
			slot_getattr(row, key->resno, &group.nulls[foreach_current_index(item)]);
	}

	bool has_changed = bk_sweep(&erasure.parts, &group, expire_part, &erasure);

	bk_parts_close(&erasure.parts);
	return has_changed;
}

/* The same numbers in the other width, as far as they fit. */
static const BkSet *
in_other_width(const BkSet *ids, BkWidth from, BkWidth to)
{
	BkAccumulator *converted = palloc(sizeof(BkAccumulator));
	BkMemberCursor cursor = {.set = ids};
	BkSet *set = palloc(sizeof(BkSet));
	uint64 member;

	bk_accumulator_init(converted, BK_OR);
	while (bk_next_member(&cursor, &member))
		if (bk_number_fits(bk_member_to_number(member, from), to))
			bk_accumulator_add_member(converted,
									  bk_number_to_member(bk_member_to_number(member, from), to));
	*set = bk_accumulator_view(converted);
	return set;
}

static BkEdit
forget_in_part(pg_attribute_unused() const BkRollupQuery *query, BkPart part,
			   pg_attribute_unused() ItemPointer row, void *argument)
{
	const Erasure *erasure = argument;
	bool has_changed = false;
	ListCell *item;

	foreach (item, is_history(erasure, part) ? erasure->measures : NIL)
	{
		BkMeasure *measure = lfirst(item);

		has_changed |= measure->kind->forget(measure, part, erasure->ids[measure->width]);
	}
	return has_changed ? BK_REPLACE : BK_LEAVE;
}

/* A deleted row stays in its part, beside the part that subtracts it, until the two are merged. */
static void
forget(Erasure *erasure, const BkSet *ids, BkWidth width)
{
	ListCell *item;

	erasure->ids[width] = ids;
	foreach (item, erasure->measures)
	{
		BkWidth own = ((BkMeasure *) lfirst(item))->width;

		if (erasure->ids[own] == NULL)
			erasure->ids[own] = in_other_width(ids, width, own);
	}
	if (erasure->measures != NIL)
		bk_sweep(&erasure->parts, NULL, forget_in_part, erasure);
	if (erasure->parts.query->mode == BK_KEEPS_DROPPED)
		bk_compact_fully(&erasure->parts, BK_ALL_LABELS);
	bk_parts_close(&erasure->parts);
}

void
bk_forget_number(Oid dictionary, int32 number)
{
	uint64 member = bk_number_to_member(number, BK_WIDTH_32);
	BkSet ids = bk_set_of_sorted(&member, 1);
	ListCell *rollup, *item;

	foreach (rollup, bk_rollups_using_dictionary(dictionary))
	{
		Erasure erasure;

		if (((BkRollup *) lfirst(rollup))->mode == BK_FOLLOWS_ALL)
			continue;
		begin_erasure(&erasure, ((BkRollup *) lfirst(rollup))->view);
		foreach (item, erasure.parts.query->measures)
			if (bk_holds_numbers(erasure.parts.query, lfirst(item), dictionary))
				erasure.measures = lappend(erasure.measures, lfirst(item));
		forget(&erasure, &ids, BK_WIDTH_32);
	}
}

/* The numbers of a private dictionary mean nothing to the user. */
static bool
can_forget(const BkRollupQuery *query, const BkMeasure *measure)
{
	return measure->ids != BK_IDS_NONE && !bk_input(query, measure->inputs[0])->is_private;
}

static Node *
ids_of(const BkMeasure *measure)
{
	return (Node *) bk_without_widening(linitial_node(TargetEntry, measure->call->args)->expr);
}

static const char *
column_name(const BkParts *parts, const TargetEntry *output)
{
	return output->resjunk
			   ? "a hidden key"
			   : psprintf("column \"%s\"", get_attname(parts->rollup->view, output->resno, false));
}

/* A count or a sum of other values says nothing of who was counted. */
static bool
may_hold_person(const TargetEntry *output, const List *id_columns)
{
	const Aggref *call = (Aggref *) output->expr;
	Node *values = IsA(call, Aggref) ? (Node *) call->args : (Node *) output->expr;

	if (IsA(call, Aggref) && call->aggfnoid == F_COUNT_ANY && call->aggdistinct == NIL)
		return false;
	return list_intersection(pull_var_clause(values, 0), id_columns) != NIL;
}

static List *
all_id_columns(const BkParts *parts)
{
	const BkRollupQuery *query = parts->query;
	List *measures = NIL, *outputs = NIL;
	ListCell *item;

	foreach (item, query->measures)
		if (can_forget(query, lfirst(item)))
		{
			measures = lappend(measures, lfirst(item));
			outputs = lappend_int(outputs, ((BkMeasure *) lfirst(item))->output);
		}
	if (measures == NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("rollup \"%s\" has no bitmap or bsi column", get_rel_name(parts->rollup->view)));

	const BkMeasure *first = linitial(measures);
	const char *name = get_attname(parts->rollup->view, first->output, false);

	foreach (item, measures)
		if (!equal(ids_of(first), ids_of(lfirst(item))))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("columns \"%s\" and \"%s\" of rollup \"%s\" hold different ids", name,
						   get_attname(parts->rollup->view, ((BkMeasure *) lfirst(item))->output,
									   false),
						   get_rel_name(parts->rollup->view)),
					errhint("Name the columns to erase from, as in columns => '{%s}'.", name));
	foreach (item, query->tree->targetList)
		if (!list_member_int(outputs, lfirst_node(TargetEntry, item)->resno) &&
			may_hold_person(lfirst(item), pull_var_clause(ids_of(first), 0)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot erase ids from %s of rollup \"%s\"",
						   column_name(parts, lfirst(item)), get_rel_name(parts->rollup->view)),
					errdetail("It is built from the same ids, and would still hold them."),
					errhint("Remove it with bitkit_rollup_alter(), or leave it as it is with "
							"columns => '{%s}'.",
							name));
	return measures;
}

static BkMeasure *
id_column_named(const BkParts *parts, const char *name)
{
	Oid view = parts->rollup->view;
	AttrNumber output = bk_find_column(view, name);
	ListCell *item;

	foreach (item, parts->query->measures)
		if (((BkMeasure *) lfirst(item))->output == output &&
			can_forget(parts->query, lfirst(item)))
			return lfirst(item);
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("cannot erase ids from column \"%s\" of rollup \"%s\"", name, get_rel_name(view)),
		errdetail("Only Roaring bitmaps, bsi values and distinct counts of integers can forget."));
}

static List *
id_columns_named(const BkParts *parts, ArrayType *array)
{
	Datum *names;
	int count;
	List *measures = NIL;

	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &names, NULL, &count);
	if (count == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the list of columns to erase from is empty"));
	for (int i = 0; i < count; i++)
		measures = lappend(measures, id_column_named(parts, TextDatumGetCString(names[i])));
	return measures;
}

BK_ROARING_FUNCTION(bk_bitkit_rollup_forget, bk_bitkit_rollup_forget64)
{
	Oid view = bk_managed_rollup(fcinfo, "bitkit_rollup_forget()")->view;
	Erasure erasure;

	if (PG_ARGISNULL(1))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the ids to forget must not be null"));
	begin_erasure(&erasure, view);
	erasure.measures = PG_ARGISNULL(2) ? all_id_columns(&erasure.parts)
									   : id_columns_named(&erasure.parts, PG_GETARG_ARRAYTYPE_P(2));
	forget(&erasure, BK_GETARG_SET(1), width);
	PG_RETURN_VOID();
}
