/* The SQL functions that make, combine and compare filters. */
#include "prelude.h"

#include "bloom/cells.h"
#include "bloom/filter.h"

static Datum
create(FunctionCallInfo fcinfo, BkBloomKind kind)
{
	BkBloomShape shape = bk_bloom_shape(kind, PG_GETARG_FLOAT8(0), PG_GETARG_FLOAT8(1));

	PG_RETURN_BYTEA_P(bk_bloom_make(&shape, NULL));
}

BK_FUNCTION(bk_bloom_create)
{
	return create(fcinfo, BK_BLOOM_PLAIN);
}

BK_FUNCTION(bk_counting_bloom_create)
{
	return create(fcinfo, BK_BLOOM_COUNTING);
}

static Datum
combine(FunctionCallInfo fcinfo, BkBloomMerge merge)
{
	BkBloomShape a, b;
	const uint8 *a_cells = bk_bloom_read(PG_GETARG_DATUM(0), &a);
	const uint8 *b_cells = bk_bloom_read(PG_GETARG_DATUM(1), &b);
	BkBloomShape shape = bk_bloom_common_shape(&a, &b, bk_bloom_merge_verb(merge));
	bytea *result = bk_bloom_alloc(&shape);

	bk_bloom_merge(merge, bk_bloom_cells(result), a_cells, b_cells, bk_bloom_cell_bytes(&shape));
	PG_RETURN_BYTEA_P(result);
}

BK_FUNCTION(bk_bloom_or)
{
	return combine(fcinfo, BK_BLOOM_UNITE);
}

BK_FUNCTION(bk_bloom_and)
{
	return combine(fcinfo, BK_BLOOM_INTERSECT);
}

static bool
are_equal(FunctionCallInfo fcinfo)
{
	BkBloom a, b;

	bk_bloom_open(&a, PG_GETARG_DATUM(0));
	bk_bloom_open(&b, PG_GETARG_DATUM(1));
	return bk_bloom_same_shape(&a.shape, &b.shape) &&
		   memcmp(bk_reader_whole(&a.reader) + BK_BLOOM_HEADER_BYTES,
				  bk_reader_whole(&b.reader) + BK_BLOOM_HEADER_BYTES,
				  bk_bloom_cell_bytes(&a.shape)) == 0;
}

BK_FUNCTION(bk_bloom_eq)
{
	PG_RETURN_BOOL(BK_IN_SCRATCH(are_equal(fcinfo)));
}

BK_FUNCTION(bk_bloom_ne)
{
	PG_RETURN_BOOL(!BK_IN_SCRATCH(are_equal(fcinfo)));
}

static uint64
hash_cells(Datum filter, uint64 seed)
{
	BkBloomShape shape;
	const uint8 *cells = bk_bloom_read(filter, &shape);

	return XXH3_64bits_withSeed(cells, bk_bloom_cell_bytes(&shape), seed);
}

/* Serves as both support functions of a hash operator class: the second has a seed. */
BK_FUNCTION(bk_bloom_hash)
{
	uint64 seed = PG_NARGS() > 1 ? PG_GETARG_INT64(1) : 0;
	uint64 hash = BK_IN_SCRATCH(hash_cells(PG_GETARG_DATUM(0), seed));

	return PG_NARGS() > 1 ? UInt64GetDatum(hash) : Int32GetDatum((int32) hash);
}
