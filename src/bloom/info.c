/* The SQL functions that measure and size filters. */
#include "prelude.h"

#include <math.h>

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "bloom/census.h"
#include "bloom/filter.h"

static Datum
make_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	TupleDesc columns;

	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));
}

static BkBloomCensus
take_census(Datum filter)
{
	BkBloomCensus census = {0};
	const uint8 *cells = bk_bloom_read(filter, &census.shape);

	bk_bloom_count(&census, cells, census.shape.blocks);
	return census;
}

static Datum
info_row(FunctionCallInfo fcinfo, const BkBloomCensus *census)
{
	const BkBloomShape *shape = &census->shape;
	Datum values[] = {Int64GetDatum(shape->capacity),
					  Float8GetDatum(shape->error),
					  Int64GetDatum((int64) bk_bloom_bits(shape)),
					  Int32GetDatum((int32) shape->hashes),
					  CStringGetTextDatum(bk_key_type_name(shape->key_type)),
					  Float8GetDatum(bk_bloom_fill(census)),
					  Float8GetDatum(bk_bloom_present_error(census)),
					  Int64GetDatum(llround(bk_bloom_keys(census))),
					  Int64GetDatum((int64) bk_bloom_value_bytes(shape))};
	bool nulls[lengthof(values)] = {[0] = bk_bloom_is_imported(shape),
									[1] = bk_bloom_is_imported(shape),
									[4] = shape->key_type == BK_KEY_NONE,
									[7] = bk_bloom_is_saturated(census)};

	return make_row(fcinfo, values, nulls);
}

BK_FUNCTION(bk_bloom_info)
{
	BkBloomCensus census = take_census(PG_GETARG_DATUM(0));

	return info_row(fcinfo, &census);
}

BK_FUNCTION(bk_bloom_cardinality)
{
	BkBloomCensus census = take_census(PG_GETARG_DATUM(0));

	PG_RETURN_INT64(llround(bk_bloom_checked_keys(&census, "bloom filter")));
}

BK_FUNCTION(bk_bloom_and_cardinality)
{
	BkBloomShape a, b;
	const uint8 *a_cells = bk_bloom_read(PG_GETARG_DATUM(0), &a);
	const uint8 *b_cells = bk_bloom_read(PG_GETARG_DATUM(1), &b);
	BkBloomShape shape = bk_bloom_common_shape(&a, &b, "count the overlap of");

	PG_RETURN_INT64(llround(bk_bloom_shared_keys(&shape, a_cells, b_cells)));
}

BK_FUNCTION(bk_bloom_parameters)
{
	BkBloomShape shape = bk_bloom_shape(BK_BLOOM_PLAIN, PG_GETARG_FLOAT8(0), PG_GETARG_FLOAT8(1));
	int64 bits;
	int32 hashes;

	bk_bloom_textbook(&shape, &bits, &hashes);

	Datum values[] = {Int64GetDatum(bits), Int32GetDatum(hashes),
					  Int64GetDatum((int64) bk_bloom_value_bytes(&shape))};
	bool nulls[lengthof(values)] = {false};

	return make_row(fcinfo, values, nulls);
}
