/* Migrating 1.1's rollups. One that follows deletes is filled again, and one with history has its
 * parts copied. */
#include "prelude.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "commands/trigger.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "bsi/sql/datum.h"
#include "follow/build.h"
#include "follow/records.h"
#include "roaring/format/format.h"
#include "rollup/commands/alter.h"
#include "rollup/commands/refresh.h"
#include "rollup/commands/relations.h"
#include "rollup/measure/measure.h"
#include "rollup/store/fill.h"
#include "scan/read/heap.h"
#include "server/attempt.h"
#include "server/catalog.h"
#include "server/own.h"
#include "upgrade/old_rollup.h"

static bool
find_check(Node *node, void *context)
{
	const FuncExpr *call = (FuncExpr *) node;
	BkOldRollup *old = context;
	Datum arguments[5];

	if (node == NULL || !IsA(node, FuncExpr) ||
		call->funcid != bk_own_function_named("bitkit_rollup_check"))
		return expression_tree_walker(node, find_check, context);
	for (int i = 0; i < (int) lengthof(arguments); i++)
	{
		if (!IsA(list_nth(call->args, i), Const) ||
			list_nth_node(Const, call->args, i)->constisnull)
			return false;
		arguments[i] = list_nth_node(Const, call->args, i)->constvalue;
	}
	*old = (BkOldRollup){old->view, strcmp(TextDatumGetCString(arguments[1]), "keep") == 0,
						 DatumGetObjectId(arguments[2]), DatumGetObjectId(arguments[3]),
						 DatumGetObjectId(arguments[4])};
	return true;
}

bool
bk_read_old_rollup(Oid view, BkOldRollup *old)
{
	const Query *query = bk_stored_query(view);

	old->view = view;
	return query != NULL && find_check(query->jointree->quals, old);
}

typedef struct Migration
{
	BkOldRollup old;
	BkRollup *storage;
	BkParts parts;
	List *followed; /* the tables whose inserts it counted */
	List *detached;
	const char *gap;
} Migration;

/* The sums, or the counts, of a bsi measure were all that 1.1 kept of it. */
static void
convert_sums(const BkMeasure *measure, Datum sums, BkPart part)
{
	BkBsi values = bk_bsi_read(sums);
	BkSet ids = bk_bsi_ids(&values);

	for (int c = 0; c < measure->column_count && ids.length > 0; c++)
		if (strcmp(measure->column_names[c], "members") == 0)
			bk_set_column(measure, part, c,
						  (NullableDatum){PointerGetDatum(bk_set_flatten(&ids, measure->width,
																		 BK_FORMS_SMALLEST)),
										  false});
		else if (c == measure->column_count - 1)
			bk_set_column(measure, part, c, (NullableDatum){sums, false});
}

/* An old part has the keys, a partition, a count of rows, and then one or two columns for each
 * measure. */
static BkPart
convert(const BkRollupQuery *query, const Datum *values, const bool *nulls)
{
	BkPart part = bk_empty_part(query);
	int next = query->key_count + 2;
	ListCell *item;

	memcpy(part.values, values, query->key_count * sizeof(Datum));
	memcpy(part.nulls, nulls, query->key_count);
	bk_set_part_number(query, part, BK_PART_LEAF, BK_HISTORY_LABEL);
	bk_set_part_number(query, part, BK_PART_ROWS, DatumGetInt64(values[next - 1]));
	bk_set_part_number(query, part, BK_PART_CHECKSUM, 0);
	foreach (item, query->measures)
	{
		const BkMeasure *measure = lfirst(item);
		bool is_ids = measure->kind == &bk_ids_kind;

		for (int c = 0; c < (measure->kind == &bk_integer_sum_kind ? 2 : 1); c++, next++)
			if (is_ids && measure->ids != BK_IDS_SET && !nulls[next])
				convert_sums(measure, values[next], part);
			else
				bk_set_column(measure, part, is_ids ? measure->column_count - 1 : c,
							  (NullableDatum){values[next], nulls[next]});
	}
	return part;
}

static void
visit_rows(Oid relation, void (*visit)(Migration *, const Datum *, const bool *),
		   Migration *migration)
{
	Relation table = table_open(relation, AccessExclusiveLock);
	Snapshot latest = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan(table, latest, 0, NULL);
	TupleTableSlot *row = table_slot_create(table, NULL);

	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		slot_getallattrs(row);
		visit(migration, row->tts_values, row->tts_isnull);
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	UnregisterSnapshot(latest);
	table_close(table, NoLock);
}

static void
copy_part(Migration *migration, const Datum *values, const bool *nulls)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit migration", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	bk_parts_insert(&migration->parts, convert(migration->parts.query, values, nulls));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

static void
read_mark(Migration *migration, const Datum *values, pg_attribute_unused() const bool *nulls)
{
	if (strcmp(TextDatumGetCString(values[0]), "gap") == 0)
		migration->gap = TextDatumGetCString(values[2]);
	else if (strcmp(TextDatumGetCString(values[0]), "detached") == 0 &&
			 get_rel_name(DatumGetObjectId(values[1])) != NULL)
		migration->detached =
			list_append_unique_oid(migration->detached, DatumGetObjectId(values[1]));
}

static void
drop_triggers(Migration *migration)
{
	ListCell *item;

	foreach (item, bk_triggers_using(RelationRelationId, migration->old.view))
	{
		Form_pg_trigger trigger = bk_trigger_form(lfirst(item));

		if (trigger->tgfoid != bk_own_function_named("bitkit_rollup_trigger"))
			continue;
		if (TRIGGER_FOR_AFTER(trigger->tgtype) && TRIGGER_FOR_INSERT(trigger->tgtype))
		{
			migration->followed = lappend_oid(migration->followed, trigger->tgrelid);
			if (trigger->tgenabled != TRIGGER_FIRES_ALWAYS)
				migration->gap = "One of its triggers was not always enabled.";
		}
		bk_drop_trigger(trigger->oid);
	}
	CommandCounterIncrement();
}

/* A part with a checksum that no rows have keeps a partition from being counted again if it comes
 * back. */
static void
record_detached(Migration *migration, Oid table)
{
	BkRollup *rollup = bk_rollup(migration->storage->view);
	int64 label = bk_leaf_label(bk_latest_records(&rollup->follower), table);
	BkPart part = bk_empty_part(rollup->query);

	bk_set_part_number(rollup->query, part, BK_PART_LEAF, label);
	bk_set_part_number(rollup->query, part, BK_PART_ROWS, 0);
	bk_set_part_number(rollup->query, part, BK_PART_CHECKSUM, 1);
	bk_parts_open(&migration->parts, rollup, RowExclusiveLock);
	bk_parts_insert(&migration->parts, part);
	bk_parts_close(&migration->parts);
	bk_add_record(&rollup->follower, (BkRecord){BK_RECORD_DETACHED, table, .label = label});
}

/* A partition that came after the new library did has no old trigger, and its rows are yet to be
 * counted. */
static void
count_new_leaves(Migration *migration)
{
	BkRollup *rollup = bk_rollup(migration->storage->view);
	List *leaves = list_difference_oid(bk_followed_leaves(&rollup->follower),
									   list_concat_copy(migration->followed, migration->detached));

	PushActiveSnapshot(GetLatestSnapshot());
	bk_parts_open(&migration->parts, rollup, RowExclusiveLock);
	bk_fill(&migration->parts, leaves, bk_latest_records(&rollup->follower), BK_SUMMARY_WHOLE,
			false);
	bk_parts_close(&migration->parts);
	PopActiveSnapshot();
}

static void
fill(void *argument)
{
	Migration *migration = argument;

	if (migration->old.keeps_history &&
		get_rel_relkind(migration->storage->source) == RELKIND_PARTITIONED_TABLE)
		count_new_leaves(migration);
	bk_start_rollup(migration->storage->view, true);
}

/* 1.1 ran every query with nothing but pg_catalog on the path, and that is what its history means.
 */
static BkDesign
design_of(const BkOldRollup *old)
{
	BkDesign design = bk_design(bk_view_text(old->query_view),
								old->keeps_history ? BK_KEEPS_DELETED : BK_FOLLOWS_ALL,
								bk_relation_owner(old->view));

	for (int i = 0; i < list_length(design.names); i++)
		lfirst(list_nth_cell(design.names, i)) =
			get_attname(old->view, (AttrNumber) (i + 1), false);
	return design;
}

static void
migrate(Migration *migration)
{
	const BkOldRollup *old = &migration->old;
	int level = bk_begin_exact_text();
	BkDesign design = design_of(old);
	ListCell *item;

	bk_lock_out_writers(design.query->source);
	migration->storage =
		bk_create_storage(&design, get_rel_namespace(old->view), get_rel_name(old->view),
						  bk_relation_owner(old->view), NULL);
	if (old->keeps_history)
	{
		bk_parts_open(&migration->parts, migration->storage, RowExclusiveLock);
		visit_rows(old->parts, copy_part, migration);
		bk_parts_close(&migration->parts);
		visit_rows(old->marks, read_mark, migration);
	}
	drop_triggers(migration);
	bk_replace_view(old->view, migration->storage, &design);
	bk_drop_unused(list_make3_oid(old->query_view, old->parts, old->marks));
	bk_name_helpers(migration->storage);
	bk_end_exact_text(level);

	Oid view = migration->storage->view;

	bk_add_record(
		&bk_rollup(view)->follower,
		(BkRecord){.kind = old->keeps_history ? BK_RECORD_UNCHECKED : BK_RECORD_UNFILLED});
	foreach (item, migration->detached)
		record_detached(migration, lfirst_oid(item));

	const ErrorData *error = bk_attempt(fill, migration);

	if (error != NULL)
	{
		bk_anchor_rollup(view);
		bk_set_aside(&bk_rollup(view)->follower,
					 (BkProblem){psprintf("It could not be filled: %s.", error->message),
								 .is_loss = old->keeps_history});
	}
	if (old->keeps_history && migration->gap != NULL)
		bk_set_aside(&bk_rollup(view)->follower, (BkProblem){migration->gap, .is_loss = true});
}

static void
name_rollup(void *name)
{
	errcontext("migrating rollup \"%s\"", (const char *) name);
}

/* Anybody can write a view that names another's tables as its own. */
static bool
has_one_owner(const BkOldRollup *old)
{
	Oid owner = bk_relation_owner(old->view);

	return owner == bk_relation_owner(old->query_view) && owner == bk_relation_owner(old->parts) &&
		   owner == bk_relation_owner(old->marks);
}

void
bk_migrate_rollups(void)
{
	ListCell *item;

	foreach (item,
			 bk_views_using(ProcedureRelationId, bk_own_function_named("bitkit_rollup_check")))
	{
		ErrorContextCallback context = {error_context_stack, name_rollup,
										get_rel_name(lfirst_oid(item))};
		Migration migration = {0};

		error_context_stack = &context;
		if (!bk_read_old_rollup(lfirst_oid(item), &migration.old) || !has_one_owner(&migration.old))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("the relations of rollup \"%s\" do not belong together",
						   get_rel_name(lfirst_oid(item))),
					errhint("Give them one owner, or drop the view with CASCADE."));
		migrate(&migration);
		error_context_stack = context.previous;
	}
}
