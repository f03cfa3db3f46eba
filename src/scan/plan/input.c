/*
 * The paths that feed the batch aggregate. They are the server's own, so that it orders the
 * filters, prunes partitions at run time and shares them among workers as it always does.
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

#include "scan/plan/input.h"
#include "scan/read/page_range.h"

typedef struct Heap
{
	RelOptInfo *rel;
	List *columns; /* as this partition numbers them */
} Heap;

/* An extension that plans a table in its own way may keep rows of it elsewhere. */
static bool
is_ordinary_path(const Path *path)
{
	switch (nodeTag(path))
	{
		case T_ProjectionPath:
			return is_ordinary_path(((const ProjectionPath *) path)->subpath);
		case T_GatherPath:
			return is_ordinary_path(((const GatherPath *) path)->subpath);
		case T_CustomPath:
		case T_AppendPath:
		case T_MergeAppendPath:
			return false;
		default:
			return true;
	}
}

static bool
is_plain_heap(const RangeTblEntry *entry, const RelOptInfo *rel)
{
	if (entry->tablesample != NULL || rel->cheapest_total_path == NULL ||
		!is_ordinary_path(rel->cheapest_total_path))
		return false;

	Relation relation = table_open(entry->relid, NoLock);
	bool is_heap = relation->rd_tableam == GetHeapamTableAmRoutine();

	table_close(relation, NoLock);
	return is_heap;
}

/* Lists the tables that hold the rows of `rel`. Returns false if one cannot be read in batches. */
static bool
collect_heaps(PlannerInfo *root, RelOptInfo *rel, List *columns, List **heaps)
{
	RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
	ListCell *item;

	check_stack_depth();
	if (IS_DUMMY_REL(rel))
		return true;
	if (entry->rtekind != RTE_RELATION || !bms_is_empty(rel->lateral_relids))
		return false;
	if (!entry->inh)
	{
		Heap *heap = palloc(sizeof(Heap));

		*heap = (Heap){rel, columns};
		*heaps = lappend(*heaps, heap);
		return is_plain_heap(entry, rel);
	}
	foreach (item, root->append_rel_list)
	{
		AppendRelInfo *child = lfirst(item);

		if (child->parent_relid == rel->relid &&
			!collect_heaps(root, find_base_rel(root, (int) child->child_relid),
						   (List *) adjust_appendrel_attrs(root, (Node *) columns, 1, &child),
						   heaps))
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

static BkPageRange
page_range_of(const RelOptInfo *rel)
{
	BkPageRange range;

	(void) bk_page_range_extract(extract_actual_clauses(rel->baserestrictinfo, false), &range);
	return range;
}

/* Pages and filters keep their full price, so a selective index still wins. */
static Path *
heap_path(PlannerInfo *root, const Heap *heap, int workers)
{
	RelOptInfo *rel = heap->rel;
	Path *path = create_seqscan_path(root, rel, NULL, workers);
	double share_of_rows = workers > 0 ? Min(path->rows / Max(rel->rows, 1), 1) : 1;

	/* A worker's rows are rounded up, which hides its share of a few. */
	if (workers > 0 && rel->rows < 100)
		share_of_rows = 1.0 / (workers + 1);
	path->pathtarget = target_of(root, heap->columns);
	path->total_cost -= rel->reltarget->cost.per_tuple * path->rows;
	path->total_cost -= (1 - BK_SCAN_ROW_COST_SHARE) * cpu_tuple_cost * rel->tuples * share_of_rows;
	if (rel->pages > 0)
		path->total_cost = path->startup_cost +
						   (path->total_cost - path->startup_cost) *
							   bk_page_range_size(page_range_of(rel), rel->pages) / rel->pages;
	return path;
}

static int
workers_for(RelOptInfo *rel)
{
	if (!bk_page_range_is_whole(page_range_of(rel)))
		return 0;
	return compute_parallel_worker(rel, rel->pages, -1, max_parallel_workers_per_gather);
}

static Path *
append_path(PlannerInfo *root, RelOptInfo *table, const List *heaps, bool in_parallel)
{
	List *whole = NIL;
	List *shared = NIL;
	int workers = 0;
	ListCell *item;

	foreach (item, heaps)
	{
		Heap *heap = lfirst(item);
		int own_workers = in_parallel ? workers_for(heap->rel) : 0;

		if (in_parallel && !heap->rel->consider_parallel)
			return NULL;
		if (own_workers > 0)
			shared = lappend(shared, heap_path(root, heap, own_workers));
		else
			whole = lappend(whole, heap_path(root, heap, 0));
		workers = Max(workers, own_workers);
	}

	/* Only a Parallel Append keeps two workers from both reading a table that is not shared. */
	bool is_aware = in_parallel && enable_parallel_append;

	if (in_parallel && (shared == NIL || (whole != NIL && !is_aware)))
		return NULL;
	if (is_aware)
		workers = Min(Max(workers, pg_leftmost_one_pos32(list_length(heaps)) + 1),
					  max_parallel_workers_per_gather);

	Path *path =
		(Path *) create_append_path(root, table, whole, shared, NIL, NULL, workers, is_aware, -1);

	/* The Append handles one tuple a batch, not one a row. */
	path->total_cost -= 0.5 * cpu_tuple_cost * path->rows * (list_length(heaps) > 1);
	return path;
}

Path *
bk_scan_input_path(PlannerInfo *root, RelOptInfo *table, List *columns, bool in_parallel)
{
	List *heaps = NIL;

	if (!collect_heaps(root, table, columns, &heaps) || heaps == NIL)
		return NULL;
	if (!planner_rt_fetch(table->relid, root)->inh)
	{
		int workers = in_parallel ? workers_for(table) : 0;

		return in_parallel && workers == 0 ? NULL : heap_path(root, linitial(heaps), workers);
	}

	Path *path = append_path(root, table, heaps, in_parallel);

	if (path != NULL)
		path->pathtarget = target_of(root, columns);
	return path;
}
