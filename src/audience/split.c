/* rb_split. */
#include "prelude.h"

#include <math.h>

#include "utils/array.h"

#include "audience/arms.h"
#include "audience/bitmap_array.h"
#include "common/keys.h"
#include "roaring/sql/datum.h"

#define MAX_ARMS 1000000

static __attribute__((noreturn)) void
invalid_weights(const char *reason)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid weights for a split"),
			errdetail("%s", reason));
}

/* Returns how many there are. */
static int
check_weights(ArrayType *array)
{
	const double *weights = (const double *) ARR_DATA_PTR(array);
	double sum = 0;

	if (ARR_NDIM(array) != 1)
		invalid_weights("They must be a one-dimensional array that is not empty.");
	if (array_contains_nulls(array))
		invalid_weights("A weight is null.");

	int count = ARR_DIMS(array)[0];

	if (count > MAX_ARMS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("split has too many arms"),
				errdetail("It has %d, and the limit is %d.", count, MAX_ARMS));
	for (int i = 0; i < count; i++)
	{
		if (weights[i] < 0)
			invalid_weights(psprintf("Weight %d is negative.", i + 1));
		sum += weights[i];
	}
	if (!isfinite(sum))
		invalid_weights("Their sum is not a finite number.");
	if (sum == 0)
		invalid_weights("They are all zero.");
	return count;
}

BK_ROARING_FUNCTION(bk_rb_split, bk_rb64_split)
{
	if (PG_ARGISNULL(1))
		invalid_weights("The array is null.");

	ArrayType *weights = PG_GETARG_ARRAYTYPE_P(1);
	int count = check_weights(weights);

	if (PG_ARGISNULL(0) || PG_ARGISNULL(2))
		PG_RETURN_NULL();

	Size salt_length;
	const char *salt = bk_text_as_utf8(PG_GETARG_DATUM(2), &salt_length);
	BkAccumulator *arms = bk_split_into_arms(
		BK_GETARG_SET(0), width, (const double *) ARR_DATA_PTR(weights), count, salt, salt_length);

	return bk_bitmap_array(fcinfo, arms, count, width);
}
