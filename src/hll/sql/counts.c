/* The SQL functions that count: one sketch, its bounds, and the overlap of two. */
#include "prelude.h"

#include <math.h>

#include "utils/builtins.h"
#include "utils/float.h"

#include "hll/datum.h"
#include "hll/estimate.h"

BK_FUNCTION(bk_hll_cardinality)
{
	double count;

	if (!bk_hll_count_datum(PG_GETARG_DATUM(0), &count))
		PG_RETURN_NULL();
	PG_RETURN_FLOAT8(count);
}

static Datum
whole_cardinality(FunctionCallInfo fcinfo, double (*to_whole)(double))
{
	double count;

	if (!bk_hll_count_datum(PG_GETARG_DATUM(0), &count))
		PG_RETURN_NULL();
	return DirectFunctionCall1(dtoi8, Float8GetDatum(to_whole(count)));
}

BK_FUNCTION(bk_hll_floor_cardinality)
{
	return whole_cardinality(fcinfo, floor);
}

BK_FUNCTION(bk_hll_ceil_cardinality)
{
	return whole_cardinality(fcinfo, ceil);
}

/* The final function of approx_count_distinct, which gives 0 on no rows. */
BK_FUNCTION(bk_hll_count_final)
{
	return PG_ARGISNULL(0) ? Int64GetDatum(0) : whole_cardinality(fcinfo, round);
}

BK_FUNCTION(bk_hll_estimate)
{
	const BkHll *sketch = bk_hll_from_datum(PG_GETARG_DATUM(0));

	if (sketch->type == BK_HLL_UNDEFINED)
		PG_RETURN_NULL();
	PG_RETURN_FLOAT8(bk_hll_improved_estimate(sketch));
}

BK_FUNCTION(bk_hll_bounds)
{
	const BkHll *sketch = bk_hll_from_datum(PG_GETARG_DATUM(0));

	if (sketch->type == BK_HLL_UNDEFINED)
		PG_RETURN_NULL();

	BkHllBounds bounds = bk_hll_confidence_bounds(sketch, PG_GETARG_FLOAT8(1));

	return bk_hll_return_row(fcinfo,
							 (Datum[]){Float8GetDatum(bounds.low), Float8GetDatum(bounds.high)});
}

/* The overlap of the two arguments. If either is UNDEFINED, makes the call's result NULL. */
static BkHllOverlap
overlap_of_arguments(FunctionCallInfo fcinfo)
{
	const BkHll *a = bk_hll_from_datum(PG_GETARG_DATUM(0));
	const BkHll *b = bk_hll_from_datum(PG_GETARG_DATUM(1));

	fcinfo->isnull = a->type == BK_HLL_UNDEFINED || b->type == BK_HLL_UNDEFINED;
	return fcinfo->isnull ? (BkHllOverlap){0} : bk_hll_overlap(a, b);
}

BK_FUNCTION(bk_hll_and_cardinality)
{
	PG_RETURN_FLOAT8(overlap_of_arguments(fcinfo).both);
}

BK_FUNCTION(bk_hll_andnot_cardinality)
{
	PG_RETURN_FLOAT8(overlap_of_arguments(fcinfo).only_a);
}

BK_FUNCTION(bk_hll_jaccard)
{
	BkHllOverlap overlap = overlap_of_arguments(fcinfo);
	double either = overlap.only_a + overlap.only_b + overlap.both;

	PG_RETURN_FLOAT8(either > 0 ? overlap.both / either : get_float8_nan());
}
