/* Offering the batch scan to the planner, alone and under a Gather. */
#include "prelude.h"

#include "executor/nodeHash.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"

#include "scan/catalog.h"
#include "scan/plan/input.h"
#include "scan/plan/paths.h"
#include "scan/plan/plans.h"

/* Setting up takes as long as the executor needs for about this many rows. */
#define SETUP_ROWS 50

/* Past this many rows a state has usually stopped growing, and costs no more to combine. */
#define ROWS_OF_A_FULL_STATE 2000

/* This many rows of a state cost as much to send and combine as a tuple does to send. */
#define STATE_ROWS_PER_TUPLE 20

/* What a group of one row takes, roughly. */
#define BYTES_PER_GROUP 200
#define BYTES_PER_SPILLED_GROUP 40

static double
estimate_groups(PlannerInfo *root, const BkScanQuery *query, double rows)
{
	if (query->keys->exprs == NIL)
		return 1;
	return estimate_num_groups(root, query->keys->exprs, rows, NULL, NULL);
}

/* With so many groups, most rows are written and read back as groups of their own. */
static Cost
spill_cost(double rows, double groups)
{
	if (groups * BYTES_PER_GROUP <= (double) get_hash_memory_limit())
		return 0;
	return 2 * rows * (cpu_tuple_cost + seq_page_cost * BYTES_PER_SPILLED_GROUP / BLCKSZ);
}

static Cost
aggregation_cost(PlannerInfo *root, const BkScanQuery *query, AggSplit split, double rows,
				 double groups)
{
	AggClauseCosts costs = {0};
	QualCost keys;

	get_agg_clause_costs(root, split, &costs);
	cost_qual_eval(&keys, query->keys->exprs, root);

	Cost each_row = costs.transCost.per_tuple + keys.per_tuple +
					cpu_operator_cost * list_length(query->keys->exprs);

	return SETUP_ROWS * cpu_tuple_cost + costs.transCost.startup + keys.startup +
		   BK_SCAN_ROW_COST_SHARE * each_row * rows + costs.finalCost.startup +
		   costs.finalCost.per_tuple * groups + spill_cost(rows, groups);
}

static Path *
aggregate_path(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, const BkScanQuery *query,
			   Path *input, AggSplit split)
{
	CustomPath *custom = bk_scan_custom_path(query, input, split);
	Path *path = &custom->path;
	double groups = estimate_groups(root, query, input->rows);
	QualCost having;

	cost_qual_eval(&having, query->having, root);
	path->parent = rel;
	path->pathtarget = target;
	path->parallel_safe = rel->consider_parallel && input->parallel_safe;
	path->parallel_workers = input->parallel_workers;
	path->rows =
		clamp_row_est(groups * clauselist_selectivity(root, query->having, 0, JOIN_INNER, NULL));
	path->startup_cost = input->total_cost + having.startup + target->cost.startup +
						 aggregation_cost(root, query, split, input->rows, groups);
	path->total_cost = path->startup_cost + (cpu_tuple_cost + having.per_tuple) * groups +
					   target->cost.per_tuple * path->rows;
	return path;
}

/* The query as a worker runs it: states instead of results, and no HAVING. */
static BkScanQuery
partial_query(const BkScanQuery *query)
{
	BkScanQuery partial = *query;
	ListCell *item;

	partial.having = NIL;
	partial.aggregates = copyObject(query->aggregates);
	foreach (item, partial.aggregates)
		mark_partial_aggref(lfirst(item), AGGSPLIT_INITIAL_SERIAL);
	return partial;
}

static Path *
gathered_states(PlannerInfo *root, RelOptInfo *grouped, const BkScanQuery *query, Path *input)
{
	BkScanQuery partial = partial_query(query);
	RelOptInfo *rel = fetch_upper_rel(root, UPPERREL_PARTIAL_GROUP_AGG, grouped->relids);
	PathTarget *target = copy_pathtarget(query->keys);
	ListCell *item;

	foreach (item, partial.aggregates)
		add_column_to_pathtarget(target, lfirst(item), 0);
	set_pathtarget_cost_width(root, target);
	rel->consider_parallel = true;

	Path *states = aggregate_path(root, rel, target, &partial, input, AGGSPLIT_INITIAL_SERIAL);
	double rows = states->rows * states->parallel_workers;

	return (Path *) create_gather_path(root, rel, states, target, NULL, &rows);
}

static Path *
parallel_path(PlannerInfo *root, RelOptInfo *table, RelOptInfo *grouped, const BkScanQuery *query,
			  Path *input)
{
	List *clauses = root->parse->groupClause;
	AggClauseCosts costs = {0};

	get_agg_clause_costs(root, AGGSPLIT_FINAL_DESERIAL, &costs);
	return (Path *) create_agg_path(root, grouped, gathered_states(root, grouped, query, input),
									grouped->reltarget, clauses != NIL ? AGG_HASHED : AGG_PLAIN,
									AGGSPLIT_FINAL_DESERIAL, clauses, query->having, &costs,
									estimate_groups(root, query, table->rows));
}

/* The leader combines the workers' states alone, which takes longer the more rows are in them. */
static Cost
combining_cost(PlannerInfo *root, const BkScanQuery *query, const Path *input)
{
	double states = estimate_groups(root, query, input->rows);
	double rows = Min(input->rows, states * ROWS_OF_A_FULL_STATE) * (input->parallel_workers + 1);
	int builders = 0;
	ListCell *item;

	foreach (item, query->aggregates)
		builders += bk_scan_total_kind(lfirst(item)) == BK_TOTAL_NONE;
	return builders * rows * parallel_tuple_cost / STATE_ROWS_PER_TUPLE;
}

/* The scan is a sequential scan, and groups by hashing, so it obeys the settings for both. */
static bool
is_worth_a_look(const Query *parse, const RelOptInfo *table)
{
	return parse->hasAggs && parse->groupingSets == NIL && table->reloptkind == RELOPT_BASEREL &&
		   table->rtekind == RTE_RELATION && enable_seqscan &&
		   (enable_hashagg || parse->groupClause == NIL);
}

void
bk_scan_add_paths(PlannerInfo *root, RelOptInfo *table, RelOptInfo *grouped,
				  const GroupPathExtraData *extra)
{
	if (!is_worth_a_look(root->parse, table))
		return;

	BkScanQuery *query =
		bk_scan_match_query(root, table, grouped->reltarget, (List *) extra->havingQual);
	Path *input = query != NULL ? bk_scan_input_path(root, table, query->columns, false) : NULL;

	if (input == NULL)
		return;

	Path *serial = aggregate_path(root, grouped, grouped->reltarget, query, input, AGGSPLIT_SIMPLE);
	bool may_share = grouped->consider_parallel && (extra->flags & GROUPING_CAN_PARTIAL_AGG);
	Path *shared = may_share ? bk_scan_input_path(root, table, query->columns, true) : NULL;
	Path *parallel = shared != NULL ? parallel_path(root, table, grouped, query, shared) : NULL;

	/*
	 * The server's parallel plans are not charged for the size of their states. So that charge only
	 * chooses between these two paths, and the winner competes at the lower of their prices.
	 */
	if (parallel != NULL &&
		parallel->total_cost + combining_cost(root, query, shared) < serial->total_cost)
		add_path(grouped, parallel);
	else if (parallel != NULL && parallel->total_cost < serial->total_cost)
	{
		serial->startup_cost = parallel->startup_cost;
		serial->total_cost = parallel->total_cost;
	}
	add_path(grouped, serial);
}
