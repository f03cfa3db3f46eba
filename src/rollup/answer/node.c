/* The plan node that answers from rollups. */
#include "prelude.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"

#include "compat/scan.h"
#include "rollup/answer/dimension.h"
#include "rollup/answer/node.h"
#include "rollup/answer/results.h"
#include "scan/node/output.h"

#define NODE_NAME "Bitkit Rollup"

/* The edges, which come a row at a time, may cost this share of the plain plan. */
#define EDGE_BUDGET 0.9

typedef struct AnswerNode
{
	CustomScanState base;
	BkAnswerPlan *plan;
	BkNodeOutput output;
	List *feeds;

	/* Made when it first runs. */
	BkEvaluator *evaluator;
	List *dimensions;
	List *readings; /* the main one, and then the partners */
	ExprState *having;
	ProjectionInfo *projection;
	MemoryContext scan_memory;

	bool has_started;
	BkResults *results;   /* NULL if the plain plan answers */
	const char *obstacle; /* the last reason that it did */
} AnswerNode;

static void
begin(CustomScanState *state, EState *estate, int flags)
{
	AnswerNode *node = (AnswerNode *) state;
	CustomScan *plan = (CustomScan *) state->ss.ps.plan;
	int child_flags = flags & ~(EXEC_FLAG_REWIND | EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK);
	ListCell *item;

	node->plan = bk_unpack_answer_plan(plan);
	outerPlanState(state) = ExecInitNode(outerPlan(plan), estate, child_flags);
	foreach (item, plan->custom_plans)
	{
		state->custom_ps =
			lappend(state->custom_ps, ExecInitNode(lfirst(item), estate, child_flags));
		node->feeds = lappend(node->feeds, bk_feed_create(llast(state->custom_ps)));
	}
	bk_node_output_init(&node->output, state, flags);
}

static void
prepare_target(AnswerNode *node)
{
	PlanState *self = &node->base.ss.ps;
	ExprContext *context = CreateExprContext(self->state);
	TupleDesc columns = bk_result_columns(node->plan);
	List *target = NIL;
	ListCell *item;

	foreach (item, node->plan->target)
		target =
			lappend(target, makeTargetEntry(lfirst(item), (AttrNumber) (list_length(target) + 1),
											NULL, false));
	context->ecxt_scantuple = ExecInitExtraTupleSlot(self->state, columns, &TTSOpsVirtual);
	node->having = ExecInitQual(node->plan->having, self);
	node->projection =
		ExecBuildProjectionInfo(target, context, node->base.ss.ss_ScanTupleSlot, self, columns);
}

static void
prepare(AnswerNode *node)
{
	PlanState *self = &node->base.ss.ps;
	int child = 0;
	ListCell *item;

	node->evaluator = bk_evaluator_create(self, BK_BATCH_ROWS);
	node->scan_memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit rollup answer", ALLOCSET_DEFAULT_SIZES);
	foreach (item, node->plan->dimensions)
		node->dimensions = lappend(
			node->dimensions,
			bk_dimension_create(lfirst(item), list_nth(node->feeds, child++), node->evaluator));
	node->readings =
		list_make1(bk_reading_create(node->plan->main, node->evaluator, NULL, node->dimensions));
	foreach (item, node->plan->partners)
	{
		const BkReadingPlan *partner = lfirst(item);
		BkFeed *feed = OidIsValid(partner->rollup) ? NULL : list_nth(node->feeds, child++);

		node->readings =
			lappend(node->readings, bk_reading_create(partner, node->evaluator, feed, NIL));
	}
	prepare_target(node);
}

/* Returns NULL, or why the plain plan must answer. */
static const char *
read_tables(AnswerNode *node)
{
	Cost budget = EDGE_BUDGET * outerPlan(node->base.ss.ps.plan)->total_cost;
	const char *obstacle;
	ListCell *item;

	foreach (item, node->readings)
		if ((obstacle = bk_reading_open(lfirst(item))) != NULL)
			return pstrdup(obstacle);
	MemoryContextSwitchTo(node->scan_memory);
	foreach (item, node->dimensions)
		if (!bk_dimension_load(lfirst(item)))
			return "A joined table does not fit in memory.";
	foreach (item, node->readings)
		if ((obstacle = bk_reading_run(lfirst(item), budget)) != NULL)
			return obstacle;
	node->results =
		bk_results_create(node->plan, linitial(node->readings), list_copy_tail(node->readings, 1));
	return node->results != NULL ? NULL : "The dictionary has no index on its numbers.";
}

static void
forget_scan(AnswerNode *node)
{
	ListCell *item;

	if (node->results != NULL)
		bk_results_end(node->results);
	node->results = NULL;
	foreach (item, node->readings)
		bk_groups_reset(((BkReading *) lfirst(item))->shop.groups);
	foreach (item, node->feeds)
		bk_pages_release(&((BkFeed *) lfirst(item))->pages);
	if (node->scan_memory != NULL)
		MemoryContextReset(node->scan_memory);
}

static void
start(AnswerNode *node)
{
	MemoryContext caller = MemoryContextSwitchTo(node->base.ss.ps.state->es_query_cxt);

	if (node->evaluator == NULL)
		prepare(node);

	const char *obstacle = read_tables(node);

	MemoryContextSwitchTo(caller);
	node->has_started = true;
	if (obstacle == NULL)
		return;
	node->obstacle = obstacle;
	forget_scan(node);
}

static bool
store_plain_row(AnswerNode *node, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(node->base.ss.ps.state->es_query_cxt);
	TupleTableSlot *row = ExecProcNode(outerPlanState(node));
	int width = slot->tts_tupleDescriptor->natts;

	MemoryContextSwitchTo(caller);
	if (TupIsNull(row))
		return false;
	slot_getallattrs(row);
	memcpy(ExecClearTuple(slot)->tts_values, row->tts_values, width * sizeof(Datum));
	memcpy(slot->tts_isnull, row->tts_isnull, width);
	ExecStoreVirtualTuple(slot);
	return true;
}

static bool
store_result(AnswerNode *node)
{
	ExprContext *context = node->projection->pi_exprContext;
	TupleTableSlot *columns = context->ecxt_scantuple;
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	bool exists;

	do
	{
		ResetExprContext(context);
		exists =
			bk_next_result(node->results, ExecClearTuple(columns)->tts_values, columns->tts_isnull);
		ExecStoreVirtualTuple(columns);
	} while (exists && !ExecQual(node->having, context));
	MemoryContextSwitchTo(caller);
	return exists && ExecProject(node->projection) != NULL;
}

static bool
store_row(CustomScanState *state, TupleTableSlot *slot)
{
	AnswerNode *node = (AnswerNode *) state;

	if (!node->has_started)
		start(node);
	return node->results != NULL ? store_result(node) : store_plain_row(node, slot);
}

static TupleTableSlot *
next_row(CustomScanState *state)
{
	return bk_node_output_next(&((AnswerNode *) state)->output, store_row);
}

static void
rescan(CustomScanState *state)
{
	AnswerNode *node = (AnswerNode *) state;
	ListCell *item;

	if (bk_node_output_rescan(&node->output, node->has_started && state->ss.ps.chgParam == NULL))
		return;
	forget_scan(node);
	node->has_started = false;
	if (node->evaluator != NULL)
		bk_evaluator_reset(node->evaluator);
	foreach (item, node->feeds)
	{
		if (state->ss.ps.chgParam != NULL)
			UpdateChangedParamSet(((BkFeed *) lfirst(item))->input, state->ss.ps.chgParam);
		bk_feed_rescan(lfirst(item));
	}
	if (outerPlanState(state)->chgParam == NULL)
		ExecReScan(outerPlanState(state));
}

static void
end(CustomScanState *state)
{
	AnswerNode *node = (AnswerNode *) state;
	ListCell *item;

	bk_node_output_end(&node->output);
	forget_scan(node);
	foreach (item, node->readings)
		bk_reading_end(lfirst(item));
	foreach (item, state->custom_ps)
		ExecEndNode(lfirst(item));
	ExecEndNode(outerPlanState(state));
}

List *
bk_rollups_read_by(const PlanState *state)
{
	const BkAnswerPlan *plan = ((const AnswerNode *) state)->plan;
	ListCell *item;

	if (!IsA(state, CustomScanState) || ((CustomScan *) state->plan)->methods != &bk_answer_methods)
		return NIL;

	List *views = list_make1_oid(plan->main->rollup);

	foreach (item, plan->partners)
		if (OidIsValid(((BkReadingPlan *) lfirst(item))->rollup))
			views = list_append_unique_oid(views, ((BkReadingPlan *) lfirst(item))->rollup);
	return views;
}

static void
explain(CustomScanState *state, pg_attribute_unused() List *ancestors, ExplainState *output)
{
	const AnswerNode *node = (AnswerNode *) state;
	int64 groups = 0, rows = 0;
	List *names = NIL;
	ListCell *item;

	foreach (item, bk_rollups_read_by(&state->ss.ps))
		if (get_rel_name(lfirst_oid(item)) != NULL)
			names = lappend(names, get_rel_name(lfirst_oid(item)));
	ExplainPropertyList("Rollup", names, output);
	foreach (item, node->readings)
	{
		const BkReading *reading = lfirst(item);

		groups += reading->groups_read;
		rows += reading->feed == NULL ? reading->rows_read : 0;
	}
	if (node->readings == NIL)
		return;
	ExplainPropertyInteger("Groups Read", NULL, groups, output);
	ExplainPropertyInteger("Edge Rows Read", NULL, rows, output);
	if (node->obstacle != NULL)
		ExplainPropertyText("Answered From Table", node->obstacle, output);
}

static Node *
create_state(pg_attribute_unused() CustomScan *plan)
{
	static const CustomExecMethods methods = {NODE_NAME, begin,  next_row,
											  end,       rescan, .ExplainCustomScan = explain};
	AnswerNode *node = (AnswerNode *) newNode(sizeof(AnswerNode), T_CustomScanState);

	node->base.methods = &methods;
	return (Node *) node;
}

const CustomScanMethods bk_answer_methods = {NODE_NAME, create_state};
