/* The plan node that groups and aggregates batches. */
#include "prelude.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "compat/scan.h"
#include "scan/aggregate_node.h"
#include "scan/expr/expression.h"
#include "scan/group/groups.h"
#include "scan/read/table_node.h"

/* A batch is taken in slices, which shrink if the values computed for one take more than this. */
#define SLICE_MEMORY ((Size) 1024 * 1024)
#define FIRST_SLICE_ROWS 8

typedef struct Inputs
{
	BkExpression *filter; /* or NULL */
	List *arguments;
} Inputs;

typedef struct AggregateNode
{
	CustomScanState base;
	BkFeed *feed;
	BkEvaluator *evaluator;
	List *keys;
	List *inputs; /* of each aggregate */
	BkGroups *groups;
	int slice_rows;
	bool has_read_input;
} AggregateNode;

static BkExpression *
compile(AggregateNode *node, Expr *expression)
{
	/* This checks the right to call each function, before any row is read. */
	if (!IsA(expression, Var))
		(void) ExecInitExpr(expression, &node->base.ss.ps);
	return bk_expression_compile(node->evaluator, expression);
}

static Inputs *
compile_inputs(AggregateNode *node, const Aggref *aggregate)
{
	Inputs *inputs = palloc0(sizeof(Inputs));
	ListCell *item;

	if (aggregate->aggfilter != NULL)
		inputs->filter = compile(node, aggregate->aggfilter);
	foreach (item, aggregate->args)
		inputs->arguments =
			lappend(inputs->arguments, compile(node, lfirst_node(TargetEntry, item)->expr));
	return inputs;
}

static void
begin(CustomScanState *state, EState *estate, int flags)
{
	AggregateNode *node = (AggregateNode *) state;
	CustomScan *plan = (CustomScan *) state->ss.ps.plan;
	List *operators = linitial(plan->custom_private);
	BkEquality *equalities = palloc(list_length(operators) * sizeof(BkEquality));
	List *aggregates = NIL;
	ListCell *item;

	outerPlanState(state) = ExecInitNode(outerPlan(plan), estate, flags & ~EXEC_FLAG_REWIND);
	node->feed = bk_feed_create(outerPlanState(state));
	node->evaluator = bk_evaluator_create(&state->ss.ps, outerPlan(plan)->plan_rows);
	node->slice_rows = FIRST_SLICE_ROWS;
	foreach (item, plan->custom_scan_tlist)
	{
		Expr *output = lfirst_node(TargetEntry, item)->expr;
		int index = foreach_current_index(item);

		if (index < list_length(operators))
		{
			Oid equals = list_nth_oid(operators, index);

			bk_scan_check_execute(get_opcode(equals), GetUserId(), OBJECT_FUNCTION);
			equalities[index] = bk_scan_equality(equals, exprCollation((Node *) output));
			node->keys = lappend(node->keys, compile(node, output));
			continue;
		}
		aggregates = lappend(aggregates, output);
		node->inputs = lappend(node->inputs, compile_inputs(node, castNode(Aggref, output)));
	}
	node->groups = bk_groups_create(estate, equalities, list_length(operators), aggregates);
}

static BkVector *
evaluate_all(const List *expressions, const BkBatch *batch)
{
	BkVector *vectors = palloc(list_length(expressions) * sizeof(BkVector));

	for (int i = 0; i < list_length(expressions); i++)
		vectors[i] = bk_expression_evaluate(list_nth(expressions, i), batch);
	return vectors;
}

/* Narrows the batch, and its rows' group numbers if there are any, to what passes a FILTER. */
static void
apply_filter(BkExpression *filter, BkBatch *batch, const uint32 **numbers)
{
	const Datum *passes = bk_expression_evaluate(filter, batch).values;
	HeapTupleHeader *tuples = palloc(batch->count * sizeof(HeapTupleHeader));

	if (*numbers != NULL)
	{
		uint32 *kept = palloc(batch->count * sizeof(uint32));

		for (int i = 0, count = 0; i < batch->count; count += passes[i++] != 0)
			kept[count] = (*numbers)[i];
		*numbers = kept;
	}
	batch->count = bk_batch_select(batch, passes, tuples);
	batch->tuples = tuples;
}

static void
add_slice(AggregateNode *node, const BkBatch *slice)
{
	uint32 *all_numbers =
		bk_groups_find(node->groups, evaluate_all(node->keys, slice), slice->count);

	for (int a = 0; a < list_length(node->inputs); a++)
	{
		const Inputs *inputs = list_nth(node->inputs, a);
		const uint32 *numbers = all_numbers;
		BkBatch rows = *slice;

		if (inputs->filter != NULL)
			apply_filter(inputs->filter, &rows, &numbers);
		if (rows.count > 0)
			bk_groups_add(node->groups, a, numbers, evaluate_all(inputs->arguments, &rows),
						  rows.count);
	}
}

static void
add_batch(AggregateNode *node, BkBatch rest)
{
	MemoryContext memory = node->feed->memory;

	while (rest.count > 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(memory);
		BkBatch slice = rest;

		slice.count = Min(rest.count, node->slice_rows);
		add_slice(node, &slice);
		if (MemoryContextMemAllocated(memory, false) > SLICE_MEMORY)
			node->slice_rows = Max(slice.count / 2, 1);
		else
			node->slice_rows = Max(node->slice_rows, 2 * slice.count);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(memory);
		bk_groups_check_memory(node->groups);
		rest.tuples += slice.count;
		rest.count -= slice.count;
	}
}

static void
read_input(AggregateNode *node)
{
	for (;;)
	{
		TupleTableSlot *token = ExecProcNode(outerPlanState(node));

		if (TupIsNull(token))
			break;
		add_batch(node, node->feed->batch);
	}
	node->has_read_input = true;
}

static bool
store_next_group(AggregateNode *node, TupleTableSlot *slot)
{
	MemoryContext caller =
		MemoryContextSwitchTo(node->base.ss.ps.ps_ExprContext->ecxt_per_tuple_memory);
	bool found = bk_groups_next(node->groups, ExecClearTuple(slot)->tts_values, slot->tts_isnull);

	MemoryContextSwitchTo(caller);
	if (!found)
		return false;
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
		slot->tts_values[i] =
			MakeExpandedObjectReadOnly(slot->tts_values[i], slot->tts_isnull[i],
									   TupleDescAttr(slot->tts_tupleDescriptor, i)->attlen);
	ExecStoreVirtualTuple(slot);
	return true;
}

/* Not through ExecScan(), which takes a node without a table for a join when it rechecks a row. */
static TupleTableSlot *
next_row(CustomScanState *state)
{
	AggregateNode *node = (AggregateNode *) state;
	PlanState *self = &state->ss.ps;
	TupleTableSlot *slot = state->ss.ss_ScanTupleSlot;

	if (!node->has_read_input)
		read_input(node);
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(self->ps_ExprContext);
		if (!store_next_group(node, slot))
			return NULL;
		self->ps_ExprContext->ecxt_scantuple = slot;
		if (ExecQual(self->qual, self->ps_ExprContext))
			return self->ps_ProjInfo != NULL ? ExecProject(self->ps_ProjInfo) : slot;
		InstrCountFiltered1(node, 1);
	}
}

static void
rescan(CustomScanState *state)
{
	AggregateNode *node = (AggregateNode *) state;

	ExecClearTuple(state->ss.ss_ScanTupleSlot);
	bk_groups_reset(node->groups);
	bk_evaluator_reset(node->evaluator);
	node->has_read_input = false;
	if (outerPlanState(state)->chgParam == NULL)
		ExecReScan(outerPlanState(state));
}

static void
end(CustomScanState *state)
{
	bk_groups_reset(((AggregateNode *) state)->groups);
	ExecEndNode(outerPlanState(state));
}

static void
explain(CustomScanState *state, List *ancestors, ExplainState *output)
{
	AggregateNode *node = (AggregateNode *) state;
	CustomScan *plan = (CustomScan *) state->ss.ps.plan;
	List *context = set_deparse_context_plan(output->deparse_cxt, &plan->scan.plan, ancestors);
	bool qualify = list_length(output->rtable) > 1 || output->verbose;
	List *keys = NIL;

	if (node->keys == NIL)
		return;
	for (int i = 0; i < list_length(node->keys); i++)
		keys =
			lappend(keys, deparse_expression(
							  (Node *) list_nth_node(TargetEntry, plan->custom_scan_tlist, i)->expr,
							  context, qualify, true));
	ExplainPropertyList("Group Key", keys, output);
	if (!output->analyze || bk_groups_peak_memory(node->groups) == 0)
		return;
	ExplainPropertyInteger("Peak Memory Usage", "kB",
						   (int64) ((bk_groups_peak_memory(node->groups) + 1023) / 1024), output);
	ExplainPropertyInteger("Temporary Files", NULL, bk_groups_spilled_files(node->groups), output);
}

static Node *
create_state(pg_attribute_unused() CustomScan *plan)
{
	static const CustomExecMethods methods = {
		.CustomName = "Bitkit Batch Aggregate",
		.BeginCustomScan = begin,
		.ExecCustomScan = next_row,
		.EndCustomScan = end,
		.ReScanCustomScan = rescan,
		.ExplainCustomScan = explain,
	};
	AggregateNode *node = (AggregateNode *) newNode(sizeof(AggregateNode), T_CustomScanState);

	node->base.methods = &methods;
	return (Node *) node;
}

const CustomScanMethods bk_scan_aggregate_methods = {"Bitkit Batch Aggregate", create_state};
const CustomScanMethods bk_scan_partial_aggregate_methods = {"Bitkit Batch Partial Aggregate",
															 create_state};
