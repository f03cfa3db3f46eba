/* From an audience to a figure. Each function here serves the forms with and without one. */
#include "prelude.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "bsi/core/figures.h"
#include "bsi/sql/datum.h"
#include "common/value.h"
#include "roaring/sql/datum.h"

typedef struct Question
{
	BkBsi bsi;
	const BkSet *audience; /* NULL for everyone */
} Question;

/* The index is argument 0, and the audience, if there is one, is argument `last`. */
static Question
read_question(FunctionCallInfo fcinfo, int last)
{
	Question question = {BK_GETARG_BSI(0), NULL};

	if (PG_NARGS() > last)
		question.audience = bk_roaring_set(PG_GETARG_DATUM(last), question.bsi.width);
	return question;
}

static Datum
total(FunctionCallInfo fcinfo, bool as_mean)
{
	Question question = read_question(fcinfo, 1);
	int128 sum;
	uint64 count = bk_bsi_total(&question.bsi, question.audience, &sum);

	if (count == 0)
		PG_RETURN_NULL();
	return as_mean ? DirectFunctionCall2(numeric_div, bk_numeric_of(sum), bk_numeric_of(count))
				   : bk_numeric_of(sum);
}

BK_FUNCTION(bk_bsi_sum)
{
	return total(fcinfo, false);
}

BK_FUNCTION(bk_bsi_avg)
{
	return total(fcinfo, true);
}

static Datum
percentile(FunctionCallInfo fcinfo, int last, double fraction)
{
	Question question = read_question(fcinfo, last);
	int64 value;

	if (!bk_bsi_percentile(&question.bsi, question.audience, fraction, &value))
		PG_RETURN_NULL();
	PG_RETURN_INT64(value);
}

BK_FUNCTION(bk_bsi_min)
{
	return percentile(fcinfo, 1, 0);
}

BK_FUNCTION(bk_bsi_max)
{
	return percentile(fcinfo, 1, 1);
}

BK_FUNCTION(bk_bsi_quantile)
{
	double fraction = PG_GETARG_FLOAT8(1);

	if (fraction < 0 || fraction > 1 || isnan(fraction))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("fraction %g is not between 0 and 1", fraction));
	return percentile(fcinfo, 2, fraction);
}

/* width_bucket refuses the same arrays, except that it takes their order on trust. */
static const int64 *
checked_bounds(ArrayType *array, int *count)
{
	if (ARR_NDIM(array) > 1)
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("bounds must be a one-dimensional array"));
	if (array_contains_nulls(array))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("bounds must not contain NULLs"));

	const int64 *bounds = (const int64 *) ARR_DATA_PTR(array);

	*count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	for (int i = 1; i < *count; i++)
		if (bounds[i] < bounds[i - 1])
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("bounds must be in ascending order"),
					errdetail("Bound " INT64_FORMAT " comes after " INT64_FORMAT ".", bounds[i],
							  bounds[i - 1]));
	return bounds;
}

BK_FUNCTION(bk_bsi_histogram)
{
	int bound_count;
	const int64 *bounds = checked_bounds(PG_GETARG_ARRAYTYPE_P(1), &bound_count);
	Question question = read_question(fcinfo, 2);
	int64 *counts = palloc0((bound_count + 1) * sizeof(int64));

	bk_bsi_count_buckets(&question.bsi, question.audience, bounds, bound_count, counts);
	PG_RETURN_ARRAYTYPE_P(construct_array((Datum *) counts, bound_count + 1, INT8OID, sizeof(int64),
										  true, TYPALIGN_DOUBLE));
}

static Datum
leaders(FunctionCallInfo fcinfo, bool greatest)
{
	int64 k = PG_GETARG_INT64(1);

	if (k < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("k must not be negative"),
				errdetail("It is " INT64_FORMAT ".", k));

	Question question = read_question(fcinfo, 2);
	BkResult *result = bk_result_begin(question.bsi.width);

	return bk_result_end(result, bk_bsi_leaders(&question.bsi, question.audience, k, greatest));
}

BK_FUNCTION(bk_bsi_top)
{
	return leaders(fcinfo, true);
}

BK_FUNCTION(bk_bsi_bottom)
{
	return leaders(fcinfo, false);
}
