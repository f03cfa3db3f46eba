/* Making, changing and uniting single sketches. */
#include "prelude.h"

#include "utils/array.h"

#include "hll/datum.h"
#include "hll/settings.h"

static Datum
flat_empty(BkHllShape shape)
{
	BkHll sketch = bk_hll_empty(shape, CurrentMemoryContext);

	return bk_hll_flatten(&sketch);
}

BK_FUNCTION(bk_hll_empty_v1)
{
	return flat_empty(bk_hll_shape_from_arguments(fcinfo, 0));
}

BK_FUNCTION(bk_hll_create)
{
	return flat_empty(bk_hll_native_shape(PG_GETARG_INT32(0), BK_HASH_XXH3, BK_KEY_NONE));
}

static Datum
add_hashval(FunctionCallInfo fcinfo, int sketch_argument, int hash_argument)
{
	BkHllInput input = bk_hll_open(PG_GETARG_DATUM(sketch_argument));
	const BkHllShape *shape = bk_hll_input_shape(&input);

	bk_hll_check_takes_hashvals(shape);
	return bk_hll_with_hash(fcinfo, sketch_argument, &input, *shape,
							PG_GETARG_INT64(hash_argument));
}

BK_FUNCTION(bk_hll_add_hashval)
{
	return add_hashval(fcinfo, 0, 1);
}

BK_FUNCTION(bk_hll_add_hashval_reversed)
{
	return add_hashval(fcinfo, 1, 0);
}

BK_FUNCTION(bk_hll_add_hashvals)
{
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);

	BkHllInput input = bk_hll_open(PG_GETARG_DATUM(0));

	bk_hll_check_takes_hashvals(bk_hll_input_shape(&input));

	BkHllResult *result = bk_hll_result(&input);
	ArrayIterator hashes = array_create_iterator(PG_GETARG_ARRAYTYPE_P(1), 0, NULL);
	Datum hash;
	bool is_null;

	while (array_iterate(hashes, &hash, &is_null))
	{
		CHECK_FOR_INTERRUPTS();
		if (!is_null)
			bk_hll_add(&result->sketch, DatumGetInt64(hash));
	}
	return bk_result_datum(result);
}

BK_FUNCTION(bk_hll_union)
{
	BkHllInput a = bk_hll_open(PG_GETARG_DATUM(0)), b = bk_hll_open(PG_GETARG_DATUM(1));

	if (bk_hll_is_flat_list(&a) && bk_hll_is_flat_list(&b) &&
		memcmp(&a.header.shape, &b.header.shape, sizeof(BkHllShape)) == 0)
	{
		bytea *list =
			bk_hll_unite_explicit(&a.header, a.data, b.data + b.header.size, b.header.count);

		if (list != NULL)
			return PointerGetDatum(list);
	}

	BkHllResult *result = bk_hll_result(&a);

	bk_hll_merge_input(&result->sketch, &b);
	return bk_result_datum(result);
}

static void
check_not_raised(const char *parameter, int from, int to)
{
	if (to > from)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot fold a sketch with %s %d to %d", parameter, from, to),
				errdetail("Folding only lowers the precision."));
}

BK_FUNCTION(bk_hll_fold_to)
{
	BkHllInput input = bk_hll_open(PG_GETARG_DATUM(0));
	int log2m = PG_GETARG_INT32(1);

	bk_hll_check_log2m(log2m);
	check_not_raised("log2m", bk_hll_input_shape(&input)->log2m, log2m);

	BkHllResult *result = bk_hll_result(&input);

	bk_hll_fold(&result->sketch, log2m);
	return bk_result_datum(result);
}

BK_FUNCTION(bk_hll_fold_to_parameters)
{
	BkHllInput input = bk_hll_open(PG_GETARG_DATUM(0));
	const BkHllShape *from = bk_hll_input_shape(&input);
	BkHllShape to = bk_hll_shape_from_arguments(fcinfo, 1);

	if (bk_hll_is_native(from))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot give version-1 parameters to %s", bk_hll_describe(from)),
				errhint("Use hll_fold(sketch, log2m)."));
	check_not_raised("log2m", from->log2m, to.log2m);
	check_not_raised("regwidth", from->regwidth, to.regwidth);

	BkHllResult *result = bk_hll_result(&input);

	bk_hll_convert(&result->sketch, to);
	return bk_result_datum(result);
}
