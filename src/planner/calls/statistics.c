/* ANALYZE of a bitmap column, and estimates of a bitmap's size. */
#include "prelude.h"

#include "commands/vacuum.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "planner/calls/once.h"
#include "planner/calls/peek.h"
#include "planner/calls/statistics.h"
#include "roaring/sql/datum.h"

/* A pg_statistic slot with one number, the mean cardinality. Kinds from 10000 on are private. */
#define STATISTIC_KIND_MEAN_MEMBERS 12346

#define PEEKED_ROWS 16

typedef struct Analysis
{
	AnalyzeAttrComputeStatsFunc standard;
	void *standard_data;
	BkWidth width;
} Analysis;

static double
mean_members(VacAttrStats *stats, AnalyzeAttrFetchFunc fetch, int rows, BkWidth width)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit analyze", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	double members = 0;

	for (int row = 0; row < rows; row++)
	{
		bool is_null;
		Datum bitmap = fetch(stats, row, &is_null);

		CHECK_FOR_INTERRUPTS();
		members += is_null ? 0 : (double) bk_roaring_count(bitmap, width);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return members / rows;
}

/* The standard statistics leave out values over 1 kB, which are the ones that matter here. */
static void
compute_statistics(VacAttrStats *stats, AnalyzeAttrFetchFunc fetch, int rows, double total_rows)
{
	Analysis *analysis = stats->extra_data;
	int slot = 0;

	stats->extra_data = analysis->standard_data;
	analysis->standard(stats, fetch, rows, total_rows);
	stats->extra_data = analysis;

	while (slot < STATISTIC_NUM_SLOTS && stats->stakind[slot] != 0)
		slot++;
	if (slot == STATISTIC_NUM_SLOTS || rows == 0)
		return;
	stats->stakind[slot] = STATISTIC_KIND_MEAN_MEMBERS;
	stats->numnumbers[slot] = 1;
	stats->stanumbers[slot] = MemoryContextAlloc(stats->anl_context, sizeof(float4));
	stats->stanumbers[slot][0] = (float4) mean_members(stats, fetch, rows, analysis->width);
}

BK_ROARING_FUNCTION(bk_rb_typanalyze, bk_rb64_typanalyze)
{
	VacAttrStats *stats = (VacAttrStats *) PG_GETARG_POINTER(0);

	if (!std_typanalyze(stats))
		PG_RETURN_BOOL(false);

	Analysis *analysis = palloc(sizeof(Analysis));

	*analysis = (Analysis){stats->compute_stats, stats->extra_data, width};
	stats->compute_stats = compute_statistics;
	stats->extra_data = analysis;
	PG_RETURN_BOOL(true);
}

/* The mean that ANALYZE found, or -1. EXPLAIN would show it, so the user must see all the rows. */
static double
analyzed_mean(PlannerInfo *root, Var *bitmap)
{
	VariableStatData column;
	AttStatsSlot slot;
	double members = -1;

	examine_variable(root, (Node *) bitmap, 0, &column);
	if (HeapTupleIsValid(column.statsTuple) && column.acl_ok &&
		get_attstatsslot(&slot, column.statsTuple, STATISTIC_KIND_MEAN_MEMBERS, InvalidOid,
						 ATTSTATSSLOT_NUMBERS))
	{
		members = slot.numbers[0];
		free_attstatsslot(&slot);
	}
	ReleaseVariableStats(column);
	return members;
}

static double
column_members(PlannerInfo *root, Var *bitmap, BkWidth width)
{
	double mean = analyzed_mean(root, bitmap);
	Datum values[PEEKED_ROWS];
	double members = 0;

	if (mean >= 0 && root->simple_rel_array[bitmap->varno]->baserestrictinfo == NIL)
		return mean;

	int count = bk_peek_column(root, bitmap, values, PEEKED_ROWS);

	/* Of many rows, the first few say less than the statistics do. */
	if (count == 0 || (count == PEEKED_ROWS && mean >= 0))
		return mean;
	for (int i = 0; i < count; i++)
		members += (double) BK_IN_SCRATCH(bk_roaring_count(values[i], width));
	return members / count;
}

double
bk_estimate_members(PlannerInfo *root, Node *bitmap, BkWidth width)
{
	while (IsA(bitmap, RelabelType))
		bitmap = (Node *) ((RelabelType *) bitmap)->arg;

	Const *value = bk_estimate_value(root, bitmap);

	if (value != NULL)
		return value->constisnull ? 0 : (double) bk_roaring_count(value->constvalue, width);

	PlannerInfo *subroot;
	Node *selected = bk_subquery_result(root, bitmap, &subroot);

	if (selected != NULL)
		return bk_estimate_members(subroot, selected, width);

	/* Set-returning functions are also costed before the query's relations are set up. */
	if (root == NULL || !IsA(bitmap, Var) || ((Var *) bitmap)->varlevelsup != 0 ||
		(int) ((Var *) bitmap)->varno >= root->simple_rel_array_size ||
		root->simple_rel_array[((Var *) bitmap)->varno] == NULL)
		return -1;
	return column_members(root, (Var *) bitmap, width);
}
