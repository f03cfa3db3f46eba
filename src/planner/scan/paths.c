/* Offering the batch scan to the planner, alone and under a Gather. */
#include "prelude.h"

#include "executor/nodeHash.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"

#include "planner/scan/estimate.h"
#include "planner/scan/input.h"
#include "planner/scan/paths.h"
#include "planner/scan/plans.h"
#include "planner/scan/query.h"
#include "scan/group/catalog.h"
#include "scan/node/aggregate_node.h"

/* Setting up takes as long as the executor needs for about this many rows. */
#define SETUP_ROWS 50

/* The share of the executor's cost that is left for rows that must first be put into batches. */
#define COLLECTED_ROW_COST_SHARE 0.75

/* Past this many rows a builder's state has usually stopped growing. */
#define ROWS_OF_A_FULL_STATE 2000

/* This many rows of a state, or pairs, cost as much to send and merge as a tuple does to send. */
#define ITEMS_PER_TUPLE 12

/* Starting workers takes longer than the server reckons, beside work that is priced as this is. */
#define SETUPS_TO_SAVE 2

/* What a group takes for each key and each total, and for a builder's first rows. */
#define BYTES_PER_OUTPUT 24
#define BYTES_PER_BUILDER 150

static bool
is_builder(const Aggref *aggregate)
{
	return aggregate->aggdistinct == NIL && bk_scan_total_kind(aggregate) == BK_TOTAL_NONE;
}

/* With so many groups, most rows are written and read back as groups of their own. */
static Cost
spill_cost(const BkGrouping *grouping, double rows, double groups)
{
	double bytes = BYTES_PER_OUTPUT * list_length(bk_grouping_outputs(grouping)), more = 0;
	ListCell *item;

	foreach (item, grouping->aggregates)
		more += is_builder(lfirst(item)) ? BYTES_PER_BUILDER : 0;
	if (groups * (bytes + more) <= (double) get_hash_memory_limit())
		return 0;
	return rows * (cpu_operator_cost + seq_page_cost * bytes / BLCKSZ);
}

/* The server's plan is charged nothing for DISTINCT before 16, so neither is this one. */
static Cost
aggregation_cost(const BkGrouping *grouping, BkScanInput input, double groups)
{
	double batched = Min(input.batched_rows / Max(grouping->input->rows, 1), 1),
		   rows = input.path->rows;
	AggClauseCosts costs = {0};
	QualCost keys;

	if (grouping->aggregates != NIL)
		get_agg_clause_costs(grouping->root, AGGSPLIT_SIMPLE, &costs);
	cost_qual_eval(&keys, grouping->keys, grouping->root);

	Cost each_row = costs.transCost.per_tuple + keys.per_tuple +
					cpu_operator_cost * list_length(grouping->keys);

	return SETUP_ROWS * cpu_tuple_cost + costs.transCost.startup + keys.startup +
		   (batched * BK_SCAN_ROW_COST_SHARE + (1 - batched) * COLLECTED_ROW_COST_SHARE) *
			   each_row * rows +
		   costs.finalCost.startup + costs.finalCost.per_tuple * groups +
		   spill_cost(grouping, rows, groups);
}

static Path *
node_over(const BkGrouping *grouping, const CustomScanMethods *node, BkScanInput input,
		  double groups)
{
	Path *path = bk_scan_custom_path(grouping, node, input.path, input.path->pathtarget->exprs);

	path->startup_cost = path->total_cost =
		input.path->total_cost + aggregation_cost(grouping, input, groups);
	return path;
}

static Path *
serial_path(const BkGrouping *grouping, BkScanInput input, double groups)
{
	Path *path = node_over(grouping, &bk_scan_aggregate_methods, input, groups);

	bk_finish_grouping_path(grouping, path, groups);
	return path;
}

/* The estimate of the Gather's rows is left at one for each worker: see merging_cost(). */
static Path *
parallel_path(const BkGrouping *grouping, BkScanInput input, double groups)
{
	RelOptInfo *rel =
		fetch_upper_rel(grouping->root, UPPERREL_PARTIAL_GROUP_AGG, grouping->output->relids);
	Path *partial = node_over(grouping, &bk_scan_partial_aggregate_methods, input,
							  Min(groups, input.path->rows));
	double fragments = partial->parallel_workers;

	partial->parent = rel;
	partial->rows = 1;
	partial->pathtarget = create_empty_pathtarget();
	add_column_to_pathtarget(partial->pathtarget, bk_fragment_column(), 0);

	Path *gather = (Path *) create_gather_path(grouping->root, rel, partial, partial->pathtarget,
											   NULL, &fragments);
	Path *path = bk_scan_custom_path(grouping, &bk_scan_final_aggregate_methods, gather,
									 input.path->pathtarget->exprs);

	path->startup_cost = gather->total_cost;
	bk_finish_grouping_path(grouping, path, groups);
	return path;
}

/* The leader alone merges what the workers have, which takes longer the more that is. */
static Cost
merging_cost(const BkGrouping *grouping, const Path *input)
{
	double groups = bk_scan_estimate_groups(grouping, input->rows);
	double items = groups * list_length(bk_grouping_outputs(grouping));
	ListCell *item;

	foreach (item, grouping->aggregates)
	{
		const Aggref *aggregate = lfirst(item);

		if (aggregate->aggdistinct != NIL)
			items += estimate_num_groups(
				grouping->root,
				list_concat(get_tlist_exprs(aggregate->args, false), grouping->keys), input->rows,
				NULL, NULL);
		else if (is_builder(aggregate))
			items += Min(input->rows, groups * ROWS_OF_A_FULL_STATE);
	}
	return items * input->parallel_workers * parallel_tuple_cost / ITEMS_PER_TUPLE;
}

/* A builder of internal state cannot be sent. */
static bool
may_share(const BkGrouping *grouping)
{
	ListCell *item;

	foreach (item, grouping->aggregates)
		if (is_builder(lfirst(item)) && lfirst_node(Aggref, item)->aggtranstype == INTERNALOID)
			return false;
	return grouping->input->consider_parallel && grouping->output->consider_parallel &&
		   max_parallel_workers_per_gather > 0;
}

/* Rows that come one at a time gain only where they are hashed. */
static bool
gains_from_rows(const BkGrouping *grouping)
{
	ListCell *item;

	foreach (item, grouping->aggregates)
		if (lfirst_node(Aggref, item)->aggdistinct != NIL)
			return grouping->is_accelerated;
	return grouping->is_accelerated && grouping->keys != NIL;
}

void
bk_scan_add_paths(const BkGrouping *grouping)
{
	if ((!enable_hashagg && grouping->keys != NIL) || !bk_scan_takes(grouping))
		return;

	List *outputs = bk_grouping_outputs(grouping);
	BkScanInput input = bk_scan_input(grouping->root, grouping->input, outputs, false),
				shared = {0};

	if (input.path == NULL || (input.batched_rows == 0 && !gains_from_rows(grouping)))
		return;

	double groups = bk_scan_estimate_groups(grouping, input.path->rows);
	Path *path = serial_path(grouping, input, groups);

	if (may_share(grouping))
		shared = bk_scan_input(grouping->root, grouping->input, outputs, true);

	/*
	 * The server neither charges its parallel plans for the size of their states, nor shares the
	 * price of pages among workers. So both only choose between these two paths, and the winner
	 * competes at the lower of their prices.
	 */
	Path *parallel = shared.path != NULL ? parallel_path(grouping, shared, groups) : NULL;

	if (parallel != NULL)
	{
		Cost saved = path->total_cost * (1 - shared.path->rows / Max(input.path->rows, 1));
		Cost startup = Min(path->startup_cost, parallel->startup_cost),
			 total = Min(path->total_cost, parallel->total_cost);

		if (parallel_setup_cost * SETUPS_TO_SAVE + merging_cost(grouping, shared.path) <= saved)
			path = parallel;
		path->startup_cost = startup;
		path->total_cost = total;
	}
	add_path(grouping->output, bk_in_server_order(grouping, path));
}
