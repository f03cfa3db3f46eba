/* The plan node that groups and aggregates batches. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "compat/scan.h"
#include "scan/group/catalog.h"
#include "scan/group/distinct.h"
#include "scan/node/aggregate_node.h"
#include "scan/node/aggregation.h"
#include "scan/node/columns.h"
#include "scan/node/feed.h"
#include "scan/node/output.h"

typedef struct AggregateNode
{
	CustomScanState base;
	BkAggregation *aggregation;
	BkFeed *feed; /* NULL in a final node */
	BkNodeOutput output;
	bool has_read_input;

	/* For a partial node. */
	BkAggregation *leader; /* in the leader, it adds its rows straight to the final node's groups */
	BkBatch rest;
	bool is_sending;
	StringInfoData fragment;
} AggregateNode;

static const CustomScan *
plan_of(const PlanState *state)
{
	return (const CustomScan *) state->plan;
}

/* An earlier count(DISTINCT) of the same values. */
static BkReducer *
twin_of(const Aggref *aggregate, const List *outputs, const List *reducers)
{
	for (int i = 0; i < list_length(reducers); i++)
		if (bk_is_distinct_reducer(list_nth(reducers, i)) &&
			equal(list_nth_node(Aggref, outputs, i)->args, aggregate->args))
			return list_nth(reducers, i);
	return NULL;
}

static BkAggregation *
create_aggregation(PlanState *state)
{
	const CustomScan *plan = plan_of(state);
	List *operators = list_nth(plan->custom_private, BK_AGGREGATE_OPERATORS);
	List *inputs = (List *) bk_from_placeholders((Node *) plan->custom_exprs);
	List *outputs = list_copy_tail(list_nth(plan->custom_private, BK_AGGREGATE_OUTPUTS),
								   list_length(operators));
	List *keys = NIL, *reducers = NIL;
	ListCell *item;

	foreach (item, operators)
	{
		bk_scan_check_execute(get_opcode(lfirst_oid(item)), GetUserId(), OBJECT_FUNCTION);
		keys = list_concat(keys, list_nth(inputs, foreach_current_index(item)));
	}

	BkAggregation *aggregation =
		bk_aggregation_create(state, keys, list_nth(plan->custom_private, BK_AGGREGATE_EQUALITIES),
							  outerPlan(plan)->plan_rows);

	foreach (item, outputs)
	{
		const List *own = list_nth(inputs, list_length(keys) + foreach_current_index(item));
		Aggref *aggregate = lfirst(item);

		reducers =
			lappend(reducers, IsA(aggregate, Aggref)
								  ? bk_reducer_of(aggregate, bk_groups_memory(aggregation->groups),
												  twin_of(aggregate, outputs, reducers))
								  : bk_first_value_reducer(exprType(lfirst(item))));
		bk_aggregation_add_reducer(aggregation, llast(reducers), list_copy_tail(own, 1),
								   linitial(own));
	}
	return aggregation;
}

static AggregateNode *
partial_node_under(PlanState *state)
{
	while (!IsA(state, CustomScanState))
		state = outerPlanState(state);
	Assert(plan_of(state)->methods == &bk_scan_partial_aggregate_methods);
	return (AggregateNode *) state;
}

static void
begin(CustomScanState *state, EState *estate, int flags)
{
	AggregateNode *node = (AggregateNode *) state;
	PlanState *self = &state->ss.ps;

	outerPlanState(self) =
		ExecInitNode(outerPlan(self->plan), estate,
					 flags & ~(EXEC_FLAG_REWIND | EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK));
	node->aggregation = create_aggregation(self);
	bk_node_output_init(&node->output, state, flags);
	initStringInfo(&node->fragment);
	if (plan_of(self)->methods == &bk_scan_final_aggregate_methods)
		partial_node_under(outerPlanState(self))->leader = node->aggregation;
	else
		node->feed = bk_feed_create(outerPlanState(self));
}

static void
merge_fragments(AggregateNode *node)
{
	for (;;)
	{
		TupleTableSlot *row = ExecProcNode(outerPlanState(node));
		bool is_null;

		if (TupIsNull(row))
			return;

		Datum value = slot_getattr(row, 1, &is_null);

		if (is_null)
			continue;

		bytea *bytes = DatumGetByteaP(value);

		bk_groups_merge(
			node->aggregation->groups,
			&(StringInfoData){(char *) bytes, (int) VARSIZE(bytes), .cursor = VARHDRSZ});
		bk_groups_make_room(node->aggregation->groups);
		if (PointerGetDatum(bytes) != value)
			pfree(bytes);
	}
}

static bool
store_group(CustomScanState *state, TupleTableSlot *slot)
{
	return bk_aggregation_store_group(((AggregateNode *) state)->aggregation, slot);
}

static TupleTableSlot *
next_group(CustomScanState *state)
{
	AggregateNode *node = (AggregateNode *) state;

	if (!node->has_read_input && node->feed == NULL)
		merge_fragments(node);
	else if (!node->has_read_input)
		for (BkBatch batch; (batch = bk_feed_next(node->feed)).count > 0;)
			bk_aggregation_add_batch(node->aggregation, batch);
	node->has_read_input = true;
	return bk_node_output_next(&node->output, store_group);
}

static bool
write_fragment(AggregateNode *node)
{
	ExprContext *context = node->base.ss.ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

	ResetExprContext(context);
	node->fragment.len = VARHDRSZ;
	node->is_sending = bk_groups_next_fragment(node->aggregation->groups, &node->fragment);
	SET_VARSIZE(node->fragment.data, node->fragment.len);
	MemoryContextSwitchTo(caller);
	return node->is_sending;
}

/* Returns false once all has been sent. */
static bool
make_fragment(AggregateNode *node)
{
	while (!node->is_sending || !write_fragment(node))
	{
		if (node->has_read_input)
			return false;
		if (node->rest.count == 0)
			node->rest = bk_feed_next(node->feed);
		node->has_read_input = node->rest.count == 0;
		if (!node->has_read_input)
			bk_aggregation_take_rows(node->aggregation, &node->rest);
		node->is_sending = node->has_read_input || bk_groups_are_full(node->aggregation->groups);
	}
	return true;
}

/* The leader returns a NULL after each batch, so that the Gather gets to look at its workers. */
static TupleTableSlot *
next_fragment(CustomScanState *state)
{
	AggregateNode *node = (AggregateNode *) state;
	TupleTableSlot *slot = ExecClearTuple(state->ss.ps.ps_ResultTupleSlot);

	if (node->leader != NULL)
	{
		BkBatch batch = bk_feed_next(node->feed);

		bk_aggregation_add_batch(node->leader, batch);
		return batch.count > 0 ? ExecStoreAllNullTuple(slot) : NULL;
	}
	if (!make_fragment(node))
		return NULL;
	slot->tts_values[0] = PointerGetDatum(node->fragment.data);
	slot->tts_isnull[0] = false;
	return ExecStoreVirtualTuple(slot);
}

static void
rescan(CustomScanState *state)
{
	AggregateNode *node = (AggregateNode *) state;

	if (bk_node_output_rescan(&node->output, node->has_read_input &&
												 outerPlanState(state)->chgParam == NULL &&
												 plan_of(&state->ss.ps)->methods !=
													 &bk_scan_partial_aggregate_methods))
		return;
	bk_aggregation_reset(node->aggregation);
	node->has_read_input = node->is_sending = false;
	node->rest.count = 0;
	if (node->feed != NULL)
		bk_feed_rescan(node->feed);
	else if (outerPlanState(state)->chgParam == NULL)
		ExecReScan(outerPlanState(state));
}

static void
end(CustomScanState *state)
{
	AggregateNode *node = (AggregateNode *) state;

	bk_node_output_end(&node->output);
	bk_groups_reset(node->aggregation->groups);
	if (node->feed != NULL)
		bk_pages_release(&node->feed->pages);
	ExecEndNode(outerPlanState(state));
}

static void
explain(CustomScanState *state, List *ancestors, ExplainState *output)
{
	const BkAggregation *aggregation = ((AggregateNode *) state)->aggregation;

	bk_name_subquery_arguments(&state->ss.ps);
	if (plan_of(&state->ss.ps)->methods == &bk_scan_partial_aggregate_methods)
		return;
	bk_explain_group_keys(state, list_length(aggregation->keys), ancestors, output);
	if (!output->analyze || bk_groups_peak_memory(aggregation->groups) == 0)
		return;
	ExplainPropertyInteger("Peak Memory Usage", "kB",
						   (int64) ((bk_groups_peak_memory(aggregation->groups) + 1023) / 1024),
						   output);
	ExplainPropertyInteger("Temporary Files", NULL, bk_groups_spilled_files(aggregation->groups),
						   output);
}

static Node *
create_state(CustomScan *plan)
{
#define METHODS(name, next) {name, begin, next, end, rescan, .ExplainCustomScan = explain}
	static const CustomExecMethods whole = METHODS("Bitkit Batch Aggregate", next_group),
								   partial =
									   METHODS("Bitkit Batch Partial Aggregate", next_fragment);
#undef METHODS
	AggregateNode *node = (AggregateNode *) newNode(sizeof(AggregateNode), T_CustomScanState);

	node->base.methods = plan->methods == &bk_scan_partial_aggregate_methods ? &partial : &whole;
	return (Node *) node;
}

const CustomScanMethods bk_scan_aggregate_methods = {"Bitkit Batch Aggregate", create_state},
						bk_scan_partial_aggregate_methods = {"Bitkit Batch Partial Aggregate",
															 create_state},
						bk_scan_final_aggregate_methods = {"Bitkit Batch Final Aggregate",
														   create_state};
