/* The SQL functions that make, change, probe, combine and compare filters. */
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

static pg_attribute_always_inline Datum
contains(Datum value, BkKeyType key_type, Datum key)
{
	uint64 hash = bk_key_hash(key_type, key);
	BkBloom filter;

	bk_bloom_open(&filter, value);
	bk_bloom_check_key(filter.shape.key_type, key_type, BK_BLOOM_PROBE);

	Size bytes = bk_bloom_block_bytes(&filter.shape);
	Size offset = BK_BLOOM_HEADER_BYTES + bk_bloom_block_of(&filter.shape, hash) * bytes;
	const uint8 *block = (const uint8 *) bk_reader_slice(&filter.reader, offset, bytes);

	if (likely(filter.shape.kind == BK_BLOOM_PLAIN))
		PG_RETURN_BOOL(bk_bloom_block_has(BK_BLOOM_PLAIN, block, filter.shape.hashes, hash));
	PG_RETURN_BOOL(bk_bloom_block_has(BK_BLOOM_COUNTING, block, filter.shape.hashes, hash));
}

BK_KEYED_FUNCTION(bk_bloom_contains_bigint, bk_bloom_contains_text, bk_bloom_contains_uuid,
				  bk_bloom_contains_bytea)
{
	return contains(PG_GETARG_DATUM(0), key_type, PG_GETARG_DATUM(1));
}

BK_KEYED_FUNCTION(bk_bloom_contained_bigint, bk_bloom_contained_text, bk_bloom_contained_uuid,
				  bk_bloom_contained_bytea)
{
	return contains(PG_GETARG_DATUM(1), key_type, PG_GETARG_DATUM(0));
}

/* The filter in argument 0, with the key or the array of keys in argument 1 added or removed. */
static Datum
change_keys(FunctionCallInfo fcinfo, BkKeyType key_type, BkBloomKeyUse use, bool is_array)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();

	uint64 only;
	const uint64 *hashes = &only;
	Size count = 1;

	if (PG_ARGISNULL(1))
		count = 0;
	else if (is_array)
		hashes = bk_key_hash_array(key_type, PG_GETARG_DATUM(1), &count);
	else
		only = bk_key_hash(key_type, PG_GETARG_DATUM(1));
	if (count == 0)
		PG_RETURN_DATUM(PG_GETARG_DATUM(0));

	BkBloomShape shape;
	const uint8 *cells = bk_bloom_read(PG_GETARG_DATUM(0), &shape);

	bk_bloom_check_key(shape.key_type, key_type, use);
	if (use == BK_BLOOM_ADD)
		shape.key_type = key_type;

	bytea *result = bk_bloom_make(&shape, cells);

	if (use == BK_BLOOM_ADD)
		bk_bloom_add_hashes(&shape, bk_bloom_cells(result), 0, hashes, count);
	else
		bk_bloom_remove_hashes(&shape, bk_bloom_cells(result), hashes, count);
	PG_RETURN_BYTEA_P(result);
}

BK_KEYED_FUNCTION(bk_bloom_add_bigint, bk_bloom_add_text, bk_bloom_add_uuid, bk_bloom_add_bytea)
{
	return change_keys(fcinfo, key_type, BK_BLOOM_ADD, false);
}

BK_KEYED_FUNCTION(bk_bloom_add_many_bigint, bk_bloom_add_many_text, bk_bloom_add_many_uuid,
				  bk_bloom_add_many_bytea)
{
	return change_keys(fcinfo, key_type, BK_BLOOM_ADD, true);
}

BK_KEYED_FUNCTION(bk_bloom_remove_bigint, bk_bloom_remove_text, bk_bloom_remove_uuid,
				  bk_bloom_remove_bytea)
{
	return change_keys(fcinfo, key_type, BK_BLOOM_REMOVE, false);
}

BK_KEYED_FUNCTION(bk_bloom_remove_many_bigint, bk_bloom_remove_many_text, bk_bloom_remove_many_uuid,
				  bk_bloom_remove_many_bytea)
{
	return change_keys(fcinfo, key_type, BK_BLOOM_REMOVE, true);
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
	PG_RETURN_BOOL(are_equal(fcinfo));
}

BK_FUNCTION(bk_bloom_ne)
{
	PG_RETURN_BOOL(!are_equal(fcinfo));
}

/* Serves as both support functions of a hash operator class: the second has a seed. */
BK_FUNCTION(bk_bloom_hash)
{
	BkBloomShape shape;
	const uint8 *cells = bk_bloom_read(PG_GETARG_DATUM(0), &shape);
	uint64 seed = PG_NARGS() > 1 ? PG_GETARG_INT64(1) : 0;
	uint64 hash = XXH3_64bits_withSeed(cells, bk_bloom_cell_bytes(&shape), seed);

	return PG_NARGS() > 1 ? UInt64GetDatum(hash) : Int32GetDatum((int32) hash);
}
