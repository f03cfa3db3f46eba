/* ANALYZE of a bitmap column, and estimates of a bitmap's size. */
#include "prelude.h"

#include "commands/vacuum.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "roaring/sql/datum.h"
#include "roaring/planner/statistics.h"

/* A pg_statistic slot with one number, the mean cardinality. Kinds from 10000 on are private. */
#define STATISTIC_KIND_MEAN_MEMBERS 12346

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

Const *
bk_estimate_bitmap(PlannerInfo *root, Node *bitmap)
{
	if (root != NULL && !IsA(bitmap, Const))
		bitmap = estimate_expression_value(root, bitmap);
	return IsA(bitmap, Const) ? (Const *) bitmap : NULL;
}

double
bk_estimate_members(PlannerInfo *root, Node *bitmap, BkWidth width, bool *is_rough)
{
	Const *value = bk_estimate_bitmap(root, bitmap);
	VariableStatData column;
	AttStatsSlot slot;
	double members = -1;

	*is_rough = false;
	if (value != NULL)
		return value->constisnull ? 0 : (double) bk_roaring_count(value->constvalue, width);

	/* Set-returning functions are also costed before the query's relations are set up. */
	if (root == NULL || !IsA(bitmap, Var) || ((Var *) bitmap)->varlevelsup != 0 ||
		(int) ((Var *) bitmap)->varno >= root->simple_rel_array_size ||
		root->simple_rel_array[((Var *) bitmap)->varno] == NULL)
		return -1;

	examine_variable(root, bitmap, 0, &column);
	if (HeapTupleIsValid(column.statsTuple) &&
		get_attstatsslot(&slot, column.statsTuple, STATISTIC_KIND_MEAN_MEMBERS, InvalidOid,
						 ATTSTATSSLOT_NUMBERS))
	{
		members = slot.numbers[0];
		*is_rough = column.rel->baserestrictinfo != NIL;
		free_attstatsslot(&slot);
	}
	ReleaseVariableStats(column);
	return members;
}
