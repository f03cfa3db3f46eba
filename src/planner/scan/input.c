/*
 * The paths that feed the batch aggregate. They are the server's own, so that it orders the
 * filters, prunes partitions at run time and shares them among workers as it always does. A
 * sequential scan among them is priced for batches, and replaced once it is a plan.
 */
#include "prelude.h"

#include "access/table.h"
#include "access/tableam.h"
#include "optimizer/appendinfo.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "port/pg_bitutils.h"
#include "utils/rel.h"

#include "compat/timescale.h"
#include "planner/scan/input.h"
#include "planner/scan/query.h"
#include "scan/node/columns.h"

/* A table that holds rows of the relation. */
typedef struct Leaf
{
	RelOptInfo *rel;
	List *columns; /* as it numbers them */
} Leaf;

/* The keys are best left for the aggregate to compute, on whole batches. */
static Path *
without_projection(Path *path)
{
	return IsA(path, ProjectionPath) ? ((ProjectionPath *) path)->subpath : path;
}

static bool
can_compute(const Path *path, List *expressions)
{
	return bk_columns_read((Node *) expressions, path->pathtarget->exprs) == NIL;
}

/* A worker's rows would pass through a queue one at a time. */
static bool
is_better(const Path *path, const Path *best)
{
	bool gathers = IsA(path, GatherPath) || IsA(path, GatherMergePath);

	if (best == NULL || gathers != (IsA(best, GatherPath) || IsA(best, GatherMergePath)))
		return best == NULL || !gathers;
	return compare_path_costs((Path *) path, (Path *) best, TOTAL_COST) < 0;
}

static Path *
own_path(const RelOptInfo *rel, List *expressions, bool in_parallel)
{
	Path *best = NULL;
	ListCell *item;

	foreach (item, in_parallel ? rel->partial_pathlist : rel->pathlist)
	{
		Path *path = without_projection(lfirst(item));

		if (path->param_info == NULL && is_better(path, best) && can_compute(path, expressions))
			best = path;
	}
	return best;
}

/* An extension that plans a table in its own way may keep rows of it elsewhere. */
static bool
has_ordinary_paths(const RelOptInfo *rel)
{
	ListCell *item;

	foreach (item, rel->pathlist)
	{
		Path *path = without_projection(lfirst(item));

		while (IsA(path, GatherPath) || IsA(path, GatherMergePath) || IsA(path, SortPath) ||
			   IsA(path, IncrementalSortPath))
			path = without_projection(IsA(path, GatherPath) ? ((GatherPath *) path)->subpath
									  : IsA(path, GatherMergePath)
										  ? ((GatherMergePath *) path)->subpath
										  : ((SortPath *) path)->subpath);
		if (IsA(path, CustomPath) || IsA(path, AppendPath) || IsA(path, MergeAppendPath))
			return false;
	}
	return rel->pathlist != NIL;
}

static bool
reads_in_batches(PlannerInfo *root, const Leaf *leaf)
{
	const RangeTblEntry *entry = planner_rt_fetch(leaf->rel->relid, root);

	if (!enable_seqscan || entry->tablesample != NULL || !has_ordinary_paths(leaf->rel) ||
		!bk_filters_run_in_batches(
			list_concat(extract_actual_clauses(leaf->rel->baserestrictinfo, false), leaf->columns)))
		return false;

	Relation relation = table_open(entry->relid, NoLock);
	bool is_heap = relation->rd_tableam == GetHeapamTableAmRoutine();

	table_close(relation, NoLock);
	return is_heap;
}

/* Returns false if the relation is not made of tables. */
static bool
collect_leaves(PlannerInfo *root, RelOptInfo *rel, List *columns, List **leaves)
{
	const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
	ListCell *item;

	check_stack_depth();
	if (IS_DUMMY_REL(rel))
		return true;
	if (entry->rtekind != RTE_RELATION || !bms_is_empty(rel->lateral_relids))
		return false;
	if (!entry->inh)
	{
		*leaves =
			lappend(*leaves, memcpy(palloc(sizeof(Leaf)), &(Leaf){rel, columns}, sizeof(Leaf)));
		return true;
	}
	foreach (item, root->append_rel_list)
	{
		AppendRelInfo *child = lfirst(item);

		if (child->parent_relid == rel->relid &&
			!collect_leaves(root, find_base_rel(root, (int) child->child_relid),
							(List *) adjust_appendrel_attrs(root, (Node *) columns, 1, &child),
							leaves))
			return false;
	}
	return true;
}

static PathTarget *
target_of(PlannerInfo *root, List *columns)
{
	PathTarget *target = create_empty_pathtarget();

	target->exprs = columns;
	return set_pathtarget_cost_width(root, target);
}

/* Pages and filters keep their full price, so a selective index still wins. */
static Path *
batch_path(PlannerInfo *root, const Leaf *leaf, int workers)
{
	RelOptInfo *rel = leaf->rel;
	Path *path = create_seqscan_path(root, rel, NULL, workers);
	double share_of_rows = workers > 0 ? Min(path->rows / Max(rel->rows, 1), 1) : 1;

	/* A worker's rows are rounded up, which hides its share of a few. */
	if (workers > 0 && rel->rows < 100)
		share_of_rows = 1.0 / (workers + 1);
	path->pathtarget = target_of(root, leaf->columns);
	path->total_cost -= rel->reltarget->cost.per_tuple * path->rows;
	path->total_cost -= (1 - BK_SCAN_ROW_COST_SHARE) * cpu_tuple_cost * rel->tuples * share_of_rows;
	return path;
}

/* In parallel, the path is partial if the leaf can be shared. */
static BkScanInput
leaf_input(PlannerInfo *root, const Leaf *leaf, bool in_parallel)
{
	RelOptInfo *rel = leaf->rel;
	Path *own = own_path(rel, leaf->columns, false);
	Path *batched = reads_in_batches(root, leaf) ? batch_path(root, leaf, 0) : NULL;

	if (batched != NULL && is_better(batched, own))
	{
		int workers = in_parallel ? compute_parallel_worker(rel, rel->pages, -1,
															max_parallel_workers_per_gather)
								  : 0;

		batched = workers > 0 ? batch_path(root, leaf, workers) : batched;
		return (BkScanInput){batched, rel->rows};
	}
	if (in_parallel && own_path(rel, leaf->columns, true) != NULL)
		own = own_path(rel, leaf->columns, true);
	return (BkScanInput){own != NULL ? (Path *) create_projection_path(
										   root, rel, own, target_of(root, leaf->columns))
									 : NULL,
						 0};
}

static BkScanInput
appended_input(PlannerInfo *root, RelOptInfo *table, const List *leaves, List *columns,
			   bool in_parallel)
{
	List *whole = NIL, *shared = NIL;
	double batched_rows = 0;
	int workers = 0;
	ListCell *item;

	foreach (item, leaves)
	{
		BkScanInput input = leaf_input(root, lfirst(item), in_parallel);

		if (input.path == NULL || (in_parallel && !input.path->parallel_safe))
			return (BkScanInput){0};
		if (in_parallel && input.path->parallel_workers > 0)
			shared = lappend(shared, input.path);
		else
			whole = lappend(whole, input.path);
		workers = in_parallel ? Max(workers, input.path->parallel_workers) : 0;
		batched_rows += input.batched_rows;
	}

	/* Only a Parallel Append keeps two workers from both reading a table that is not shared. */
	bool is_aware = in_parallel && enable_parallel_append;

	if (in_parallel && (shared == NIL || (whole != NIL && !is_aware)))
		return (BkScanInput){0};
	if (is_aware)
		workers = Min(Max(workers, pg_leftmost_one_pos32(list_length(leaves)) + 1),
					  max_parallel_workers_per_gather);

	Path *path =
		(Path *) create_append_path(root, table, whole, shared, NIL, NULL, workers, is_aware, -1);

	/* The Append handles one tuple a batch, not one a row. */
	if (list_length(leaves) > 1)
		path->total_cost -=
			0.5 * cpu_tuple_cost * path->rows * Min(batched_rows / Max(table->rows, 1), 1);
	path->pathtarget = target_of(root, columns);
	return (BkScanInput){path, batched_rows};
}

static BkScanInput
table_input(PlannerInfo *root, RelOptInfo *table, List *columns, bool in_parallel)
{
	List *leaves = NIL;

	if (table->reloptkind != RELOPT_BASEREL || !collect_leaves(root, table, columns, &leaves) ||
		leaves == NIL)
		return (BkScanInput){0};
	if (planner_rt_fetch(table->relid, root)->inh)
		return appended_input(root, table, leaves, columns, in_parallel);

	BkScanInput input = leaf_input(root, linitial(leaves), in_parallel);

	return input.path != NULL && in_parallel && input.path->parallel_workers == 0 ? (BkScanInput){0}
																				  : input;
}

static bool
has_only_simple_aggregates(const PlannerInfo *root)
{
	ListCell *item;

	foreach (item, pull_var_clause(
					   (Node *) list_make2(root->processed_tlist, root->parse->havingQual),
					   PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS | PVC_RECURSE_PLACEHOLDERS))
		if (IsA(lfirst(item), Aggref) && lfirst_node(Aggref, item)->aggfnoid >= FirstNormalObjectId)
			return false;
	return root->parse->hasAggs && !root->hasNonPartialAggs;
}

/* TimescaleDB computes such aggregates on compressed columns, and its costs do not show the gain.
 */
static bool
is_best_left_compressed(PlannerInfo *root, RelOptInfo *rel)
{
	List *leaves = NIL;
	double compressed = 0, others = 0;
	ListCell *item;

	if (rel->reloptkind != RELOPT_BASEREL || rel->rtekind != RTE_RELATION ||
		!bk_is_hypertable(planner_rt_fetch(rel->relid, root)->relid) ||
		!has_only_simple_aggregates(root) || !collect_leaves(root, rel, NIL, &leaves))
		return false;
	foreach (item, leaves)
	{
		const RelOptInfo *chunk = ((Leaf *) lfirst(item))->rel;

		if (OidIsValid(bk_compressed_table(planner_rt_fetch(chunk->relid, root)->relid)))
			compressed += chunk->rows;
		else
			others += chunk->rows;
	}
	return compressed > others;
}

BkScanInput
bk_scan_input(PlannerInfo *root, RelOptInfo *rel, List *expressions, bool in_parallel)
{
	if (is_best_left_compressed(root, rel))
		return (BkScanInput){0};

	BkScanInput input =
		table_input(root, rel, bk_columns_read((Node *) expressions, NIL), in_parallel);
	Path *own = own_path(rel, expressions, in_parallel);

	return own != NULL && is_better(own, input.path) ? (BkScanInput){own, 0} : input;
}
