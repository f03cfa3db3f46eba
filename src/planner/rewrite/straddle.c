/* The estimates try the spans around a few times in 2026. */
#include "prelude.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "planner/rewrite/straddle.h"
#include "scan/time/spans.h"
#include "scan/time/zone.h"

#define SAMPLES 12

/* No multiple of any bucket, so that the samples cover the days of a month and the hours of a day.
 */
#define SAMPLE_STEP (INT64CONST(2039813) * USECS_PER_SEC + 7)
#define FIRST_SAMPLE (9500 * USECS_PER_DAY)
#define YEAR (365 * USECS_PER_DAY)

/* A range that ends at :59.999 has no edge to speak of. */
#define NEGLIGIBLE USECS_PER_SEC

static bool
estimate_arguments(PlannerInfo *root, BkStep *step)
{
	ListCell *item;

	step->arguments = (List *) estimate_expression_value(root, (Node *) step->arguments);
	foreach (item, step->arguments)
		if (!IsA(lfirst(item), Const))
			return false;
	return true;
}

/* NULL if no chain is left that divides time into buckets. */
static BkSpanFinder *
finder_of(PlannerInfo *root, const List *expressions, const Var *time)
{
	List *chains = NIL, *known = NIL;
	ListCell *item, *step;

	foreach (item, expressions)
		if (equal(bk_time_column_of(lfirst(item)), time))
			(void) bk_find_steps(lfirst(item), &chains);
	foreach (item, chains)
	{
		bool is_known = ((BkStep *) llast((List *) lfirst(item)))->kind < BK_STEP_COMPARE;

		foreach (step, (List *) lfirst(item))
			is_known = is_known && estimate_arguments(root, lfirst(step));
		known = is_known ? lappend(known, lfirst(item)) : known;
	}
	if (known == NIL)
		return NULL;

	BkSpanFinder *finder = bk_span_finder(known, time->vartype, NULL);
	ExprContext *context = CreateStandaloneExprContext();

	bk_span_finder_prepare(finder, context);
	FreeExprContext(context, true);
	return finder;
}

double
bk_straddled_share(PlannerInfo *root, const List *keys, const Var *time, const List *cuts)
{
	BkSpanFinder *wanted = finder_of(root, cuts, time);
	BkSpanFinder *held = wanted != NULL ? finder_of(root, keys, time) : NULL;
	int straddled = 0;

	for (int i = 0; i < SAMPLES && held != NULL; i++)
	{
		int64 sample = FIRST_SAMPLE + i * SAMPLE_STEP;
		BkSpan bucket = bk_steady_span(held, sample), step = bk_steady_span(wanted, sample);
		int64 margin = Min(NEGLIGIBLE, (bucket.last - bucket.first) / 100);

		straddled += step.first > bucket.first || step.last < bucket.last - margin;
	}
	return (double) straddled / SAMPLES;
}

/* The first of some bounds, if its value can be told. */
static bool
estimate_bound(PlannerInfo *root, const List *bounds, const Var *time, int64 *estimate)
{
	const Const *bound =
		bounds != NIL ? (Const *) estimate_expression_value(root, linitial(bounds)) : NULL;

	if (bound == NULL || !IsA(bound, Const) || bound->constisnull)
		return false;

	Oid type = getBaseType(bound->consttype);
	int128 exact = type == DATEOID ? (int128) DatumGetDateADT(bound->constvalue) * USECS_PER_DAY
								   : DatumGetTimestamp(bound->constvalue);

	if (exact <= BK_EARLIEST_TIME || exact >= BK_LATEST_TIME)
		return false;
	*estimate = (int64) exact;
	if (type != TIMESTAMPTZOID && getBaseType(time->vartype) == TIMESTAMPTZOID)
		*estimate = DatumGetTimestampTz(
			DirectFunctionCall1(timestamp_timestamptz, TimestampGetDatum(*estimate)));
	return true;
}

/* The part of its bucket on one side of a bound, unless the bound is at an end of the bucket. */
static double
edge_at(const BkSpanFinder *held, int64 bound, bool is_lower)
{
	BkSpan bucket = bk_steady_span(held, bound);

	if (bound - bucket.first <= NEGLIGIBLE || bucket.last - bound <= NEGLIGIBLE)
		return 0;
	return (double) (is_lower ? bucket.last - bound : bound - bucket.first);
}

/* A range that has no end is taken to end now, and one that has no start to be a year long. */
double
bk_ragged_share(PlannerInfo *root, const List *keys, const Var *time, const List *lower,
				const List *upper)
{
	int64 first = 0, last = GetCurrentTransactionStartTimestamp();
	bool has_first = estimate_bound(root, lower, time, &first);
	bool has_last = estimate_bound(root, upper, time, &last);
	BkSpanFinder *held = has_first || has_last ? finder_of(root, keys, time) : NULL;

	if (held == NULL)
		return 0;

	double edges =
		(has_first ? edge_at(held, first, true) : 0) + (has_last ? edge_at(held, last, false) : 0);

	return Min(1, edges / (has_first && (has_last || last > first) ? Max((double) (last - first), 1)
																   : (double) YEAR));
}
