/* The plan node that reads and filters one table a batch at a time. */
#include "prelude.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/rel.h"

#include "scan/expr/expression.h"
#include "scan/node/table_node.h"

typedef struct TableNode
{
	CustomScanState base;
	BkEvaluator *evaluator;
	List *filters; /* in the planner's order, which puts row security first */
	BkTableLayout *layout;
	AttrNumber *renumbering;
	bool has_ended;
	BkFeed *feed;
	List *path; /* the nodes that a batch passes through, this one included */
} TableNode;

static const CustomExecMethods exec_methods;

static Node *
create_state(pg_attribute_unused() CustomScan *plan)
{
	TableNode *node = (TableNode *) newNode(sizeof(TableNode), T_CustomScanState);

	node->base.methods = &exec_methods;
	return (Node *) node;
}

static AttrNumber *
make_renumbering(const List *numbers)
{
	AttrNumber *renumbering = palloc0((list_length(numbers) + 1) * sizeof(AttrNumber));

	for (int i = 0; i < list_length(numbers); i++)
		renumbering[i + 1] = (AttrNumber) list_nth_int(numbers, i);
	return renumbering;
}

static void
begin(CustomScanState *state, pg_attribute_unused() EState *estate, pg_attribute_unused() int flags)
{
	TableNode *node = (TableNode *) state;
	CustomScan *plan = (CustomScan *) state->ss.ps.plan;
	Relation table = state->ss.ss_currentRelation;
	ListCell *item;

	node->layout = bk_table_layout(RelationGetDescr(table));
	node->renumbering = make_renumbering(plan->custom_private);

	/* A filter's lookup table pays by the rows that it is shown, not by those that pass it. */
	node->evaluator = bk_evaluator_create(&state->ss.ps,
										  Max(plan->scan.plan.plan_rows, table->rd_rel->reltuples));
	foreach (item, plan->scan.plan.qual)
		node->filters =
			lappend(node->filters, bk_expression_compile(node->evaluator, lfirst(item)));
}

static void
apply_filters(TableNode *node, BkBatch *batch)
{
	MemoryContext caller = MemoryContextSwitchTo(node->feed->vectors);
	int before = batch->count;
	ListCell *item;

	foreach (item, node->filters)
		if (batch->count > 0)
			batch->count = bk_batch_select(
				batch, bk_expression_evaluate(lfirst(item), batch).values, batch->tuples);
	InstrCountFiltered1(node, before - batch->count);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(node->feed->vectors);
}

/* EXPLAIN ANALYZE has each node on the way count the returned tuple as one row. */
static void
count_other_rows(const TableNode *node, int rows)
{
	ListCell *item;

	foreach (item, node->path)
		if (((PlanState *) lfirst(item))->instrument != NULL)
			((PlanState *) lfirst(item))->instrument->tuplecount += rows - 1;
}

static TupleTableSlot *
next_batch(CustomScanState *state)
{
	TableNode *node = (TableNode *) state;
	ScanState *scan = &state->ss;
	BkFeed *feed = node->feed;

	/* A parallel scan has been opened already. */
	if (scan->ss_currentScanDesc == NULL)
		scan->ss_currentScanDesc =
			bk_pages_begin_scan(scan->ss_currentRelation, scan->ps.state->es_snapshot, NULL);
	while (!node->has_ended)
	{
		node->has_ended = !bk_pages_read(&feed->pages, scan->ss_currentScanDesc);
		feed->batch = (BkBatch){feed->pages.tuples, feed->pages.tuple_count, node->layout, NULL};
		if (node->filters != NIL)
			apply_filters(node, &feed->batch);
		if (feed->batch.count > 0)
		{
			feed->batch.renumbering = node->renumbering;
			feed->has_batch = true;
			count_other_rows(node, feed->batch.count);
			return ExecStoreAllNullTuple(scan->ps.ps_ResultTupleSlot);
		}
	}
	bk_pages_release(&feed->pages);
	bk_evaluator_reset(node->evaluator);
	return NULL;
}

static void
rescan(CustomScanState *state)
{
	TableNode *node = (TableNode *) state;

	if (state->ss.ss_currentScanDesc != NULL)
		table_rescan(state->ss.ss_currentScanDesc, NULL);
	bk_evaluator_reset(node->evaluator);
	node->has_ended = false;
}

static void
end(CustomScanState *state)
{
	if (state->ss.ss_currentScanDesc != NULL)
		table_endscan(state->ss.ss_currentScanDesc);
}

static Size
estimate_shared(CustomScanState *state, pg_attribute_unused() ParallelContext *context)
{
	return table_parallelscan_estimate(state->ss.ss_currentRelation,
									   state->ss.ps.state->es_snapshot);
}

static void
join_shared(CustomScanState *state, pg_attribute_unused() shm_toc *contents, void *shared)
{
	state->ss.ss_currentScanDesc =
		bk_pages_begin_scan(state->ss.ss_currentRelation, state->ss.ps.state->es_snapshot, shared);
}

static void
initialize_shared(CustomScanState *state, ParallelContext *context, void *shared)
{
	table_parallelscan_initialize(state->ss.ss_currentRelation, shared,
								  state->ss.ps.state->es_snapshot);
	join_shared(state, context->toc, shared);
}

static void
reinitialize_shared(CustomScanState *state, pg_attribute_unused() ParallelContext *context,
					void *shared)
{
	table_parallelscan_reinitialize(state->ss.ss_currentRelation, shared);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "Bitkit Batch Scan",
	.BeginCustomScan = begin,
	.ExecCustomScan = next_batch,
	.EndCustomScan = end,
	.ReScanCustomScan = rescan,
	.EstimateDSMCustomScan = estimate_shared,
	.InitializeDSMCustomScan = initialize_shared,
	.ReInitializeDSMCustomScan = reinitialize_shared,
	.InitializeWorkerCustomScan = join_shared,
};

const CustomScanMethods bk_scan_table_methods = {"Bitkit Batch Scan", create_state};

void
bk_connect_table_node(PlanState *state, BkFeed *feed, List *path)
{
	TableNode *node = (TableNode *) state;

	if (!IsA(state, CustomScanState) || node->base.methods != &exec_methods)
		return;
	node->feed = feed;
	node->path = path;
	if (feed->vectors == NULL && node->filters != NIL)
		feed->vectors = bk_vector_memory();
}
