/* Expiring groups and forgetting people. */
#include "prelude.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "bsi/sql/datum.h"
#include "maintain/dictionary/dictionary.h"
#include "maintain/rollup/bulk.h"
#include "maintain/rollup/erase.h"
#include "maintain/rollup/manage.h"
#include "maintain/rollup/marks.h"
#include "maintain/rollup/tally.h"
#include "roaring/core/accumulator.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"

/* Two sweeps that took the same parts in different orders would deadlock. */
static void
open_for_erasing(BkParts *parts, Oid view)
{
	LockRelationOid(view, ShareUpdateExclusiveLock);
	bk_parts_open(parts, view);
	if (parts->rollup->mode != BK_KEEP)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot erase from rollup \"%s\", which follows deletes", get_rel_name(view)),
			errhint("Delete the rows from \"%s\".", get_rel_name(parts->rollup->source)));
}

bool
bk_expire_group(Oid view, TupleTableSlot *row)
{
	Datum keys[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	BkParts parts;
	ListCell *item;

	open_for_erasing(&parts, view);
	foreach (item, parts.query->keys)
	{
		const TargetEntry *key = lfirst(item);
		int i = foreach_current_index(item);

		if (key->resno > row->tts_tupleDescriptor->natts ||
			TupleDescAttr(row->tts_tupleDescriptor, key->resno - 1)->atttypid !=
				exprType((Node *) key->expr))
			elog(ERROR, "view \"%s\" does not show the keys of its rollup", get_rel_name(view));
		keys[i] = slot_getattr(row, key->resno, &nulls[i]);
	}

	bool has_deleted =
		bk_sweep(&parts, (BkPartFilter){.keys = keys, .key_nulls = nulls}, NULL, NULL);

	bk_parts_close(&parts);
	return has_deleted;
}

/* The same numbers in the other width, as far as they fit. */
static const BkSet *
in_width(const BkSet *ids, BkWidth from, BkWidth to)
{
	if (from == to)
		return ids;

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

typedef struct Forgetting
{
	List *measures;
	const BkSet *ids[2]; /* by width */
} Forgetting;

static bool
erase_ids(const BkMeasure *measure, Datum *value, const BkSet *ids)
{
	if (measure->kind->ids == BK_IDS_BITMAP)
	{
		const BkSet *members = bk_roaring_set(*value, measure->width);

		if (!bk_set_intersects(members, ids))
			return false;

		BkSet rest = bk_set_combine(BK_ANDNOT, members, ids);

		*value = PointerGetDatum(bk_set_flatten(&rest, measure->width, BK_FORMS_SMALLEST));
		return true;
	}

	BkBsi whole = bk_read_bsi_of_width(*value, measure->width);
	BkBsi rest = bk_bsi_restrict(BK_ANDNOT, &whole, ids);

	*value = bk_bsi_partial_result(&rest);
	return rest.count < whole.count;
}

static bool
forget_in_part(pg_attribute_unused() const BkParts *parts, Datum *values,
			   bool *nulls, /* NOLINT(readability-non-const-parameter) */
			   void *argument)
{
	const Forgetting *forgetting = argument;
	bool has_changed = false;
	ListCell *item;

	foreach (item, forgetting->measures)
	{
		const BkMeasure *measure = lfirst(item);

		if (!nulls[measure->first_column])
			has_changed |=
				erase_ids(measure, &values[measure->first_column], forgetting->ids[measure->width]);
	}
	return has_changed;
}

static Node *
id_expression(const BkMeasure *measure)
{
	return strip_implicit_coercions((Node *) linitial_node(TargetEntry, measure->call->args)->expr);
}

static List *
all_id_columns(const BkParts *parts)
{
	Oid view = parts->rollup->view;
	List *measures = NIL;
	ListCell *item;

	foreach (item, parts->query->measures)
	{
		BkMeasure *measure = lfirst(item);
		const BkMeasure *first = measures != NIL ? linitial(measures) : measure;

		if (measure->kind->ids == BK_IDS_NONE)
			continue;
		if (!equal(id_expression(first), id_expression(measure)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("columns \"%s\" and \"%s\" of rollup \"%s\" hold different ids",
						   get_attname(view, first->output, false),
						   get_attname(view, measure->output, false), get_rel_name(view)),
					errhint("Name the columns to erase from, as in columns => '{%s}'.",
							get_attname(view, first->output, false)));
		measures = lappend(measures, measure);
	}
	if (measures == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("rollup \"%s\" has no bitmap or bsi column", get_rel_name(view)));
	return measures;
}

static BkMeasure *
id_column_named(const BkParts *parts, const char *name)
{
	Oid view = parts->rollup->view;
	AttrNumber output = get_attnum(view, name);
	ListCell *item;

	if (output == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of rollup \"%s\" does not exist", name, get_rel_name(view)));
	foreach (item, parts->query->measures)
		if (((BkMeasure *) lfirst(item))->output == output &&
			((BkMeasure *) lfirst(item))->kind->ids != BK_IDS_NONE)
			return lfirst(item);
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("cannot erase ids from column \"%s\" of rollup \"%s\"", name, get_rel_name(view)),
		errdetail("Only Roaring bitmap and bsi aggregates can forget."));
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
	Forgetting forgetting = {0};
	BkParts parts;
	ListCell *item;

	if (PG_ARGISNULL(1))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the ids to forget must not be null"));
	open_for_erasing(&parts, view);
	forgetting.measures = PG_ARGISNULL(2) ? all_id_columns(&parts)
										  : id_columns_named(&parts, PG_GETARG_ARRAYTYPE_P(2));
	foreach (item, forgetting.measures)
	{
		BkWidth own = ((BkMeasure *) lfirst(item))->width;

		if (forgetting.ids[own] == NULL)
			forgetting.ids[own] = in_width(BK_GETARG_SET(1), width, own);
	}
	bk_sweep(&parts, (BkPartFilter){0}, forget_in_part, &forgetting);
	bk_parts_close(&parts);
	PG_RETURN_VOID();
}

/* How many rows the rollup still counts, in all or by some ids of one measure. */
typedef struct Census
{
	const BkMeasure *measure;
	const BkSet *ids;
	BkBsiAccumulator counts;
	int64 rows;
} Census;

static void
count_part(BkParts *parts, TupleTableSlot *part, void *argument)
{
	Census *census = argument;
	NullableDatum tally[BK_TALLY_COLUMNS];

	census->rows += DatumGetInt64(part->tts_values[bk_rows_column(parts->query)]);
	if (census->measure == NULL)
		return;
	for (int i = 0; i < BK_TALLY_COLUMNS; i++)
		tally[i] = (NullableDatum){part->tts_values[census->measure->first_column + i],
								   part->tts_isnull[census->measure->first_column + i]};
	bk_tally_add(&census->counts, tally, census->ids);
}

static bool
counts_any(BkParts *parts, const BkMeasure *measure, const BkSet *ids)
{
	Census census = {.measure = measure};
	Snapshot latest = RegisterSnapshot(GetLatestSnapshot());

	if (measure != NULL)
	{
		census.ids = ids != NULL ? in_width(ids, BK_WIDTH_32, measure->width) : NULL;
		bk_bsi_accumulator_init(&census.counts, BK_BSI_PLUS, measure->width, CurrentMemoryContext);
	}
	bk_parts_scan(parts, (BkPartFilter){0}, latest, count_part, &census);
	UnregisterSnapshot(latest);
	return measure != NULL ? bk_tally_present(&census.counts).length > 0 : census.rows > 0;
}

static bool
is_number_from(const Node *node, Oid dictionary)
{
	const FuncExpr *call = (const FuncExpr *) node;

	return IsA(node, FuncExpr) && bk_is_rb_id(call->funcid) &&
		   DatumGetObjectId(linitial_node(Const, call->args)->constvalue) == dictionary;
}

/* Where the numbers are not a measure's ids, any row may stand for a deleted key. */
static bool
uses_numbers(BkParts *parts, Oid dictionary, const BkSet *ids)
{
	bool has_looked = false;
	ListCell *item;

	foreach (item, parts->query->measures)
	{
		const BkMeasure *measure = lfirst(item);

		if (measure->kind->ids == BK_IDS_NONE ||
			!is_number_from(id_expression(measure), dictionary))
			continue;
		if (counts_any(parts, measure, ids))
			return true;
		has_looked = true;
	}
	return !has_looked && counts_any(parts, NULL, NULL);
}

/* The query would give such a key a new number, and nothing says which rows have it. */
void
bk_notice_deleted_keys(Oid dictionary, const BkSet *ids, Oid only_view)
{
	List *rollups = bk_rollups_using(RelationRelationId, dictionary);
	ListCell *item;

	CommandCounterIncrement();
	foreach (item, rollups)
	{
		const BkRollup *rollup = lfirst(item);
		BkParts parts;

		if (rollup->mode == BK_KEEP || (OidIsValid(only_view) && rollup->view != only_view))
			continue;
		bk_parts_open(&parts, rollup->view);
		if (list_member_oid(parts.query->dictionaries, dictionary) &&
			uses_numbers(&parts, dictionary, ids))
			bk_mark_gap(parts.rollup,
						psprintf("A key was deleted from \"%s\" while rows of \"%s\" still had it.",
								 get_rel_name(dictionary), get_rel_name(parts.rollup->source)));
		bk_parts_close(&parts);
	}
}
