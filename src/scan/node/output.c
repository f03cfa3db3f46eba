/* Returning groups from a plan node. */
#include "prelude.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/ruleutils.h"
#include "utils/tuplestore.h"

#include "compat/scan.h"
#include "scan/node/output.h"

static bool
collect_parameters(Node *node, void *context)
{
	BkNodeOutput *output = context;

	if (node == NULL)
		return false;
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC)
		output->parameters = bms_add_member(output->parameters, ((Param *) node)->paramid);

	/* A subquery may read any parameter of the node. */
	if (IsA(node, SubPlan))
		output->parameters =
			bms_add_members(output->parameters, output->node->ss.ps.plan->allParam);
	return expression_tree_walker(node, collect_parameters, output);
}

void
bk_node_output_init(BkNodeOutput *output, CustomScanState *node, int flags)
{
	*output = (BkNodeOutput){node, .expects_rescans = (flags & EXEC_FLAG_REWIND) != 0};
	(void) collect_parameters((Node *) ((CustomScan *) node->ss.ps.plan)->custom_exprs, output);
}

static void
start_keeping(BkNodeOutput *output)
{
	ScanState *scan = &output->node->ss;
	MemoryContext caller = MemoryContextSwitchTo(scan->ps.state->es_query_cxt);

	output->kept = tuplestore_begin_heap(false, false, work_mem);
	if (output->kept_row == NULL)
		output->kept_row = ExecInitExtraTupleSlot(
			scan->ps.state, scan->ss_ScanTupleSlot->tts_tupleDescriptor, &TTSOpsMinimalTuple);
	MemoryContextSwitchTo(caller);
}

static bool
store_kept_group(BkNodeOutput *output, TupleTableSlot *slot)
{
	if (output->kept == NULL || tuplestore_ateof(output->kept) ||
		!tuplestore_gettupleslot(output->kept, true, false, output->kept_row))
		return false;
	ExecCopySlot(slot, output->kept_row);
	return true;
}

static bool
store_new_group(BkNodeOutput *output, BkGroupSource source, TupleTableSlot *slot)
{
	MemoryContext caller =
		MemoryContextSwitchTo(output->node->ss.ps.ps_ExprContext->ecxt_per_tuple_memory);

	output->has_ended = output->has_ended || !source(output->node, slot);
	MemoryContextSwitchTo(caller);
	if (!output->has_ended && output->kept != NULL)
		tuplestore_puttupleslot(output->kept, slot);
	return !output->has_ended;
}

/* Not through ExecScan(), which takes a node without a table for a join when it rechecks a row. */
TupleTableSlot *
bk_node_output_next(BkNodeOutput *output, BkGroupSource source)
{
	PlanState *self = &output->node->ss.ps;
	TupleTableSlot *slot = output->node->ss.ss_ScanTupleSlot;

	if (output->expects_rescans && output->kept == NULL)
		start_keeping(output);
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(self->ps_ExprContext);
		if (!store_kept_group(output, slot) && !store_new_group(output, source, slot))
			return NULL;
		self->ps_ExprContext->ecxt_scantuple = slot;
		if (ExecQual(self->qual, self->ps_ExprContext))
			return self->ps_ProjInfo != NULL ? ExecProject(self->ps_ProjInfo) : slot;
		InstrCountFiltered1(self, 1);
	}
}

bool
bk_node_output_rescan(BkNodeOutput *output, bool has_same_input)
{
	ExecClearTuple(output->node->ss.ss_ScanTupleSlot);
	output->expects_rescans =
		has_same_input && !bms_overlap(output->parameters, output->node->ss.ps.chgParam);
	if (output->expects_rescans && output->kept != NULL)
	{
		tuplestore_rescan(output->kept);
		return true;
	}
	bk_node_output_end(output);
	output->has_ended = false;
	return false;
}

void
bk_node_output_end(BkNodeOutput *output)
{
	if (output->kept == NULL)
		return;
	ExecClearTuple(output->kept_row);
	tuplestore_end(output->kept);
	output->kept = NULL;
}

void
bk_explain_group_keys(CustomScanState *node, int key_count, List *ancestors, ExplainState *output)
{
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	List *context = set_deparse_context_plan(output->deparse_cxt, &plan->scan.plan, ancestors);
	bool qualify = list_length(output->rtable) > 1 || output->verbose;
	List *keys = NIL;

	for (int i = 0; i < key_count; i++)
		keys =
			lappend(keys, deparse_expression(
							  (Node *) list_nth_node(TargetEntry, plan->custom_scan_tlist, i)->expr,
							  context, qualify, true));
	if (keys != NIL)
		ExplainPropertyList("Group Key", keys, output);
}
