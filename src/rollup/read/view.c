/*
 * The foreign table that a rollup's view selects from. Each time it is read, it decides between the
 * parts and the table. Being a foreign table, it learns which columns and which keys a query wants,
 * and through whose view it is read.
 */
#include "prelude.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "foreign/fdwapi.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat/executor.h"
#include "compat/scan.h"
#include "rollup/read/fallback.h"

#define GROUPS_BEFORE_ANALYZE 200

/* The members of a plan's fdw_private. Its fdw_exprs are the conditions' values, then the key
 * tests. */
enum
{
	PLAN_VIEW,
	PLAN_NEEDED,
	PLAN_SHAPES
};

typedef struct Reader
{
	Oid view;
	const List *needed;
	const List *shapes;
	List *values;
	ExprState *key_tests;
	MemoryContext scan_memory; /* reset for each rescan */

	bool has_chosen;
	BkPolicies *policies;
	BkGroupScan *groups; /* NULL if the table answers */
	BkProblem problem;

	bool has_started;
	bool has_returned;
	Tuplestorestate *rows;
	TupleTableSlot *row;
} Reader;

static BkRollup *
rollup_behind(Oid groups)
{
	BkRollup *rollup = bk_rollup_of_groups(groups);

	if (rollup == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("foreign table \"%s\" belongs to no rollup", get_rel_name(groups)),
				errhint("A rollup's view and the relations behind it must have one owner."));
	return rollup;
}

static void
estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid groups)
{
	const BkRollup *rollup = rel->fdw_private = rollup_behind(groups);
	HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(rollup->parts));
	double parts = row != NULL ? ((Form_pg_class) GETSTRUCT(row))->reltuples : 0;

	rel->tuples = rollup->query->key_count == 0 ? 1 : parts > 0 ? parts : GROUPS_BEFORE_ANALYZE;
	set_baserel_size_estimates(root, rel);
}

static void
offer_path(PlannerInfo *root, RelOptInfo *rel, pg_attribute_unused() Oid groups)
{
	add_path(rel, (Path *) bk_foreign_path(root, rel,
										   rel->rows * (random_page_cost / 10 + cpu_tuple_cost)));
}

static List *
key_columns(const BkRollupQuery *query, Index table)
{
	List *columns = NIL;
	ListCell *item;

	foreach (item, query->keys)
	{
		const TargetEntry *key = lfirst(item);

		columns =
			lappend(columns,
					key->resjunk ? NULL : makeVarFromTargetEntry((int) table, (TargetEntry *) key));
	}
	return columns;
}

static ForeignScan *
make_plan(pg_attribute_unused() PlannerInfo *root, RelOptInfo *rel,
		  pg_attribute_unused() Oid groups, pg_attribute_unused() ForeignPath *path, List *outputs,
		  List *restrictions, Plan *outer)
{
	const BkRollup *rollup = rel->fdw_private;
	List *clauses = extract_actual_clauses(restrictions, false);
	List *keys = key_columns(rollup->query, rel->relid);
	List *needed = NIL, *shapes = NIL, *expressions = NIL;
	Bitmapset *used = NULL;
	ListCell *item;

	pull_varattnos((Node *) list_make2(rel->reltarget->exprs, clauses), rel->relid, &used);
	for (int column = 1; column <= rel->max_attr; column++)
		if (bms_is_member(column - FirstLowInvalidHeapAttributeNumber, used) ||
			bms_is_member(-FirstLowInvalidHeapAttributeNumber, used))
			needed = lappend_int(needed, column);
	bk_find_key_conditions(rollup->query, keys, clauses, &shapes, &expressions);
	foreach (item, clauses)
		if (list_difference(pull_var_clause(lfirst(item), PVC_INCLUDE_PLACEHOLDERS), keys) == NIL &&
			!contain_volatile_functions(lfirst(item)) && !contain_subplans(lfirst(item)))
			expressions = lappend(expressions, lfirst(item));
	return make_foreignscan(outputs, clauses, rel->relid, copyObject(expressions),
							list_make3(list_make1_oid(rollup->view), needed, shapes), NIL, NIL,
							outer);
}

static void
begin(ForeignScanState *node, pg_attribute_unused() int flags)
{
	const ForeignScan *plan = (ForeignScan *) node->ss.ps.plan;
	Relation table = node->ss.ss_currentRelation;
	Oid role = bk_checked_role(&plan->scan, node->ss.ps.state);
	Reader *reader = node->fdw_state = palloc0(sizeof(Reader));

	/* A grant on all tables of a schema includes this one. */
	if (!has_privs_of_role(OidIsValid(role) ? role : GetUserId(), table->rd_rel->relowner))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, RelationGetRelationName(table));
	reader->view = linitial_oid(list_nth(plan->fdw_private, PLAN_VIEW));
	reader->needed = list_nth(plan->fdw_private, PLAN_NEEDED);
	reader->shapes = list_nth(plan->fdw_private, PLAN_SHAPES);
	reader->values = ExecInitExprList(
		list_truncate(list_copy(plan->fdw_exprs), list_length(reader->shapes)), &node->ss.ps);
	reader->key_tests =
		ExecInitQual(list_copy_tail(plan->fdw_exprs, list_length(reader->shapes)), &node->ss.ps);
	reader->scan_memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit rollup view", ALLOCSET_SMALL_SIZES);
}

static void
refuse_read(const BkRollup *rollup, BkProblem problem)
{
	const char *name = get_rel_name(rollup->view);

	if (problem.text == NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot apply the row security of \"%s\" to rollup \"%s\"",
					   get_rel_name(rollup->source), name),
				errdetail("The rollup keeps history, and a policy reads a column that is not one "
						  "of its keys."));
	if (problem.is_old_snapshot)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("snapshot is too old for rollup \"%s\"", name),
				errdetail("%s", problem.text), errhint("%s", bk_way_out(problem)));
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("rollup \"%s\" may not match its query", name),
		errdetail("%s", bk_describe_problem(rollup, problem)),
		errhint("It keeps history, so its table cannot answer for it. %s", bk_way_out(problem)));
}

/* A view whose query has been replaced by hand may not have the columns that the plan has. */
static void
check_columns(const BkRollup *rollup, TupleDesc layout)
{
	const List *outputs = rollup->query->tree->targetList;
	bool matches = layout->natts == ExecCleanTargetListLength((List *) outputs);

	for (int i = 0; matches && i < layout->natts; i++)
		matches = TupleDescAttr(layout, i)->atttypid ==
				  exprType((Node *) list_nth_node(TargetEntry, outputs, i)->expr);
	if (!matches)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the columns of rollup \"%s\" do not match its query",
					   get_rel_name(rollup->view)),
				errhint("Change a rollup with bitkit_rollup_alter()."));
}

static void
choose_source(ForeignScanState *node, Reader *reader)
{
	Snapshot snapshot = node->ss.ps.state->es_snapshot;
	BkRollup *rollup = bk_rollup(reader->view);

	check_columns(rollup, node->ss.ss_ScanTupleSlot->tts_tupleDescriptor);
	reader->has_chosen = true;
	reader->policies = bk_policies_for(rollup, snapshot);
	if (reader->policies == NULL || bk_policies_suit_groups(reader->policies))
		reader->groups =
			bk_begin_group_scan(reader->view, snapshot, BK_MAY_VERIFY, &reader->problem);
	if (reader->groups == NULL && rollup->follower.keeps_history)
		refuse_read(rollup, reader->problem);
}

/* A comparison that may leak must not see the keys that a policy hides. */
static List *
without_leaky(List *conditions)
{
	ListCell *item;

	foreach (item, conditions)
		if (!get_func_leakproof(get_opcode(((BkKeyCondition *) lfirst(item))->operator_id)))
			conditions = foreach_delete_current(conditions, item);
	return conditions;
}

static void
start(ForeignScanState *node, Reader *reader)
{
	ExprContext *context = node->ss.ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);

	if (!reader->has_chosen)
		choose_source(node, reader);
	MemoryContextSwitchTo(reader->scan_memory);

	List *conditions = bk_evaluate_key_conditions(reader->shapes, reader->values, context);

	if (reader->groups == NULL)
	{
		reader->rows = bk_answer_from_table(bk_rollup(reader->view), node->ss.ps.state->es_snapshot,
											reader->needed, conditions, reader->policies);
		reader->row = MakeSingleTupleTableSlot(
			CreateTupleDescCopy(node->ss.ss_ScanTupleSlot->tts_tupleDescriptor),
			&TTSOpsMinimalTuple);
	}
	else if (reader->policies == NULL)
		bk_seek_groups(reader->groups, conditions);
	else
		bk_seek_groups(reader->groups,
					   list_concat(without_leaky(conditions),
								   bk_policy_conditions(reader->policies, context)));
	reader->has_started = true;
	MemoryContextSwitchTo(caller);
}

/* Leaves the parts of the spellings that have rows, and that the reader may see. */
static int
visible_parts(const Reader *reader, const BkRollupQuery *query, BkPart *parts, int count)
{
	int kept = 0;

	for (int first = 0, same; first < count; first += same)
	{
		same = bk_gather_spelling(query, parts + first, count - first);
		if (bk_count_rows(query, parts + first, same) <= 0 ||
			(reader->policies != NULL && !bk_policies_allow(reader->policies, parts[first])))
			continue;
		memmove(parts + kept, parts + first, same * sizeof(BkPart));
		kept += same;
	}
	return kept;
}

/* History from before a measure was added says nothing about it. */
static NullableDatum
read_measure(const BkRollupQuery *query, int place, const BkPart *parts, int count)
{
	BkMeasure *measure = list_nth(query->measures, place);
	int64 known_rows = 0;

	for (int i = 0; i < count; i++)
		known_rows +=
			bk_part_lacks(query, parts[i], place) ? 0 : bk_count_rows(query, parts + i, 1);
	if (count > 0 && known_rows == 0)
		return (NullableDatum){.isnull = true};
	return measure->kind->read(measure, parts, count);
}

static bool
store_group(ForeignScanState *node, const Reader *reader, const BkPart *parts, int count)
{
	const BkRollupQuery *query = bk_scanned_rollup(reader->groups)->query;
	TupleTableSlot *slot = ExecStoreAllNullTuple(node->ss.ss_ScanTupleSlot);
	ListCell *item;

	foreach (item, query->keys)
		if (!lfirst_node(TargetEntry, item)->resjunk)
		{
			slot->tts_values[lfirst_node(TargetEntry, item)->resno - 1] =
				parts->values[foreach_current_index(item)];
			slot->tts_isnull[lfirst_node(TargetEntry, item)->resno - 1] =
				parts->nulls[foreach_current_index(item)];
		}
	node->ss.ps.ps_ExprContext->ecxt_scantuple = slot;
	if (!ExecQual(reader->key_tests, node->ss.ps.ps_ExprContext))
		return false;
	foreach (item, query->measures)
	{
		AttrNumber output = ((BkMeasure *) lfirst(item))->output;

		if (!list_member_int(reader->needed, output))
			continue;

		NullableDatum value = read_measure(query, foreach_current_index(item), parts, count);

		slot->tts_values[output - 1] = value.value;
		slot->tts_isnull[output - 1] = value.isnull;
	}
	return true;
}

static TupleTableSlot *
next_row(ForeignScanState *node)
{
	Reader *reader = node->fdw_state;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	BkPart *parts = NULL;
	int count;

	if (!reader->has_started)
		start(node, reader);
	if (reader->groups == NULL)
		return tuplestore_gettupleslot(reader->rows, true, false, reader->row)
				   ? ExecCopySlot(slot, reader->row)
				   : ExecClearTuple(slot);

	const BkRollupQuery *query = bk_scanned_rollup(reader->groups)->query;

	/* Without keys there is one row, even if the table has none. */
	while ((count = bk_next_group(reader->groups, &parts)) > 0 ||
		   (query->key_count == 0 && !reader->has_returned))
	{
		reader->has_returned = true;
		count = visible_parts(reader, query, parts, count);
		if ((count > 0 || query->key_count == 0) && store_group(node, reader, parts, count))
			return slot;
		ResetExprContext(node->ss.ps.ps_ExprContext);
	}
	return ExecClearTuple(slot);
}

static void
rescan(ForeignScanState *node)
{
	Reader *reader = node->fdw_state;

	ExecClearTuple(node->ss.ss_ScanTupleSlot);
	if (reader->rows != NULL && reader->shapes == NIL)
	{
		tuplestore_rescan(reader->rows);
		return;
	}
	if (reader->rows != NULL)
		tuplestore_end(reader->rows);
	reader->rows = NULL;
	reader->has_started = reader->has_returned = false;
	MemoryContextReset(reader->scan_memory);
}

static void
end(ForeignScanState *node)
{
	Reader *reader = node->fdw_state;

	if (reader->rows != NULL)
		tuplestore_end(reader->rows);
	if (reader->groups != NULL)
		bk_end_group_scan(reader->groups);
	if (reader->policies != NULL)
		bk_end_policies(reader->policies);
}

static void
explain(ForeignScanState *node, ExplainState *output)
{
	const Reader *reader = node->fdw_state;

	if (reader->has_chosen)
		ExplainPropertyText("Answered From", reader->groups != NULL ? "rollup" : "table", output);
}

BK_FUNCTION(bk_bitkit_rollup_handler)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = estimate_size;
	routine->GetForeignPaths = offer_path;
	routine->GetForeignPlan = make_plan;
	routine->BeginForeignScan = begin;
	routine->IterateForeignScan = next_row;
	routine->ReScanForeignScan = rescan;
	routine->EndForeignScan = end;
	routine->ExplainForeignScan = explain;
	PG_RETURN_POINTER(routine);
}
