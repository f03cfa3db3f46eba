/*
 * The server expects date_trunc('day', at) to have as many values as `at` has, which is often one
 * for each row. Sorting so many groups would cost more than the batch scan saves. But a bucket
 * has no more values than fit between the column's least and greatest time.
 */
#include "prelude.h"

#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/timestamp.h"

#include "planner/scan/estimate.h"
#include "scan/time/grain.h"
#include "scan/time/steps.h"

#include <math.h>

/* The microseconds that a column's histogram covers, or infinity if that is not known. */
static double
extent_of(PlannerInfo *root, Var *column)
{
	double extent = INFINITY;
	VariableStatData statistics;
	AttStatsSlot histogram;

	examine_variable(root, (Node *) column, 0, &statistics);
	if (HeapTupleIsValid(statistics.statsTuple) && statistics.acl_ok &&
		get_attstatsslot(&histogram, statistics.statsTuple, STATISTIC_KIND_HISTOGRAM, InvalidOid,
						 ATTSTATSSLOT_VALUES))
	{
		if (histogram.nvalues > 1)
			extent = (double) DatumGetTimestamp(histogram.values[histogram.nvalues - 1]) -
					 (double) DatumGetTimestamp(histogram.values[0]);
		free_attstatsslot(&histogram);
	}
	ReleaseVariableStats(statistics);
	return extent;
}

static double
length_of(const Interval *interval)
{
	return ((double) interval->month * DAYS_PER_MONTH + interval->day) * USECS_PER_DAY +
		   (double) interval->time;
}

/* For how many microseconds a cut keeps its value. At worst that is 1. */
static double
width_of(PlannerInfo *root, const BkStep *cut)
{
	if (cut->kind == BK_STEP_COMPARE || cut->kind == BK_STEP_WITHIN_RANGE)
		return (double) PG_INT64_MAX;
	if (cut->arguments == NIL)
		return cut->kind == BK_STEP_DATE ? USECS_PER_DAY : USECS_PER_SEC;

	const Const *argument = (Const *) estimate_expression_value(root, linitial(cut->arguments));

	if (!IsA(argument, Const) || argument->constisnull)
		return 1;

	Datum value = argument->constvalue;

	switch (getBaseType(argument->consttype))
	{
		case INTERVALOID:
			return length_of(DatumGetIntervalP(value));
		case FLOAT8OID:
			return DatumGetFloat8(value) * USECS_PER_SEC;
		case NUMERICOID:
			return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value)) *
				   USECS_PER_SEC;
		case TEXTOID:
			return (double) bk_grain_length(
				cut->kind == BK_STEP_FORMAT
					? bk_grain_of_format(DatumGetTextPP(value))
					: bk_grain_of_unit(DatumGetTextPP(value), cut->kind == BK_STEP_TRUNCATE));
		default:
			return 1;
	}
}

/* Infinity for a key that is no time bucket. */
static double
most_values_of(PlannerInfo *root, Expr *key)
{
	Var *column = bk_time_column_of(key);
	List *chains = NIL;
	double values = 1;
	ListCell *item;

	if (column == NULL || !bk_find_steps(key, &chains) || chains == NIL)
		return INFINITY;

	double extent = extent_of(root, column);

	foreach (item, chains)
		values += 1 + extent / fmax(width_of(root, llast((List *) lfirst(item))), 1);
	return values;
}

double
bk_scan_estimate_groups(const BkGrouping *grouping, double rows)
{
	double buckets = 1, groups = bk_estimate_groups(grouping, rows);
	List *others = NIL;
	ListCell *item;

	foreach (item, grouping->keys)
	{
		double values = most_values_of(grouping->root, lfirst(item));

		if (values < rows)
			buckets *= values;
		else
			others = lappend(others, lfirst(item));
	}
	if (list_length(others) == list_length(grouping->keys))
		return groups;

	double in_each = estimate_num_groups(grouping->root, others, rows, NULL, NULL);

	return Min(groups, clamp_row_est(buckets * in_each));
}
