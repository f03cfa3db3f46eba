/* Making, changing and comparing single sketches. */
#include "prelude.h"

#include "utils/array.h"

#include "storage/reader.h"
#include "hll/datum.h"
#include "hll/redis.h"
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

/* A flat list of hashes is quicker to extend as it is than to turn into a set and sort again. */
static bool
is_flat_list(const BkHllInput *input)
{
	return input->expanded == NULL && input->header.type == BK_HLL_EXPLICIT;
}

static bytea *
extend_list(const BkHllInput *list, uint64 hash)
{
	uint64 stored = bk_hll_swap_hash(&list->header.shape, hash);

	return bk_hll_unite_explicit(&list->header, list->data, (const char *) &stored, 1);
}

static Datum
add_hashval(Datum sketch, int64 hash)
{
	BkHllInput input = bk_hll_open(sketch);
	bytea *list;

	bk_hll_check_takes_hashvals(input.expanded ? &input.expanded->shape : &input.header.shape);
	if (is_flat_list(&input) && (list = extend_list(&input, hash)) != NULL)
		return PointerGetDatum(list);

	BkHllObject *result = bk_hll_writable(&input);

	bk_hll_add(&result->sketch, hash);
	return bk_expanded_datum(result);
}

BK_FUNCTION(bk_hll_add_hashval)
{
	return add_hashval(PG_GETARG_DATUM(0), PG_GETARG_INT64(1));
}

BK_FUNCTION(bk_hll_add_hashval_reversed)
{
	return add_hashval(PG_GETARG_DATUM(1), PG_GETARG_INT64(0));
}

/* A sketch from Redis goes on hashing as Redis does. */
static pg_attribute_always_inline void
insert_key(BkHll *sketch, BkKeyType key_type, Datum key)
{
	if (sketch->shape.key_type != key_type)
		sketch->shape =
			bk_hll_shape_for_keys(&sketch->shape, sketch->type == BK_HLL_EMPTY, key_type);
	bk_hll_add(sketch, sketch->shape.hash == BK_HASH_REDIS ? bk_hll_redis_hash(key)
														   : bk_key_hash(key_type, key));
}

static Datum
unchanged_sketch(FunctionCallInfo fcinfo)
{
	fcinfo->isnull = PG_ARGISNULL(0);
	PG_RETURN_DATUM(PG_GETARG_DATUM(0));
}

BK_KEYED_FUNCTION(bk_hll_insert_bigint, bk_hll_insert_text, bk_hll_insert_uuid, bk_hll_insert_bytea)
{
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		return unchanged_sketch(fcinfo);

	BkHllInput input = bk_hll_open(PG_GETARG_DATUM(0));
	bytea *list;

	if (is_flat_list(&input) && input.header.shape.key_type == key_type &&
		(list = extend_list(&input, bk_key_hash(key_type, PG_GETARG_DATUM(1)))) != NULL)
		return PointerGetDatum(list);

	BkHllObject *result = bk_hll_writable(&input);

	insert_key(&result->sketch, key_type, PG_GETARG_DATUM(1));
	return bk_expanded_datum(result);
}

BK_KEYED_FUNCTION(bk_hll_insert_many_bigint, bk_hll_insert_many_text, bk_hll_insert_many_uuid,
				  bk_hll_insert_many_bytea)
{
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		return unchanged_sketch(fcinfo);

	BkHllInput input = bk_hll_open(PG_GETARG_DATUM(0));
	BkHllObject *result = bk_hll_writable(&input);
	ArrayIterator keys = array_create_iterator(PG_GETARG_ARRAYTYPE_P(1), 0, NULL);
	Datum key;
	bool is_null;

	while (array_iterate(keys, &key, &is_null))
	{
		CHECK_FOR_INTERRUPTS();
		if (!is_null)
			insert_key(&result->sketch, key_type, key);
	}
	return bk_expanded_datum(result);
}

BK_FUNCTION(bk_hll_union)
{
	BkHllInput a = bk_hll_open(PG_GETARG_DATUM(0)), b = bk_hll_open(PG_GETARG_DATUM(1));
	bytea *list;

	if (is_flat_list(&a) && is_flat_list(&b) &&
		memcmp(&a.header.shape, &b.header.shape, sizeof(BkHllShape)) == 0 &&
		(list = bk_hll_unite_explicit(&a.header, a.data, b.data + b.header.size, b.header.count)))
		return PointerGetDatum(list);

	BkHllObject *result = bk_hll_writable(&a);

	bk_hll_merge_input(&result->sketch, &b);
	return bk_expanded_datum(result);
}

BK_FUNCTION(bk_hll_fold_to)
{
	BkHllInput input = bk_hll_open(PG_GETARG_DATUM(0));
	BkHllObject *result = bk_hll_writable(&input);
	int log2m = PG_GETARG_INT32(1);

	bk_hll_check_log2m(log2m);
	if (log2m > result->sketch.shape.log2m)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot fold a sketch with log2m %d to %d", result->sketch.shape.log2m, log2m),
			errdetail("Folding only lowers the precision."));
	bk_hll_fold(&result->sketch, log2m);
	return bk_expanded_datum(result);
}

/* Sorts and indexes call these without resetting memory, so they free what they flatten. */
typedef struct Bytes
{
	BkReader reader;
	struct varlena *flattened;
} Bytes;

static void
open_bytes(Bytes *bytes, Datum datum)
{
	bytes->flattened =
		VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(datum)) ? PG_DETOAST_DATUM(datum) : NULL;
	bk_reader_open(&bytes->reader,
				   bytes->flattened != NULL ? PointerGetDatum(bytes->flattened) : datum);
}

static void
close_bytes(Bytes *bytes)
{
	if (bytes->flattened != NULL)
		pfree(bytes->flattened);
}

/* By size and then by bytes, so that sketches of different sizes are told apart unread. */
static int
compare(FunctionCallInfo fcinfo)
{
	Bytes a, b;

	open_bytes(&a, PG_GETARG_DATUM(0));
	open_bytes(&b, PG_GETARG_DATUM(1));

	int order = (a.reader.size > b.reader.size) - (a.reader.size < b.reader.size);

	if (order == 0)
		order = memcmp(bk_reader_whole(&a.reader), bk_reader_whole(&b.reader), a.reader.size);
	close_bytes(&a);
	close_bytes(&b);
	return (order > 0) - (order < 0);
}

BK_FUNCTION(bk_hll_cmp)
{
	PG_RETURN_INT32(compare(fcinfo));
}

#define COMPARISON(name, relation)                                                                 \
	BK_FUNCTION(name)                                                                              \
	{                                                                                              \
		PG_RETURN_BOOL(compare(fcinfo) relation 0);                                                \
	}

COMPARISON(bk_hll_eq, ==)
COMPARISON(bk_hll_ne, !=)
COMPARISON(bk_hll_lt, <)
COMPARISON(bk_hll_le, <=)
COMPARISON(bk_hll_gt, >)
COMPARISON(bk_hll_ge, >=)

static uint64
hash_of_bytes(Datum sketch, uint64 seed)
{
	Bytes bytes;

	open_bytes(&bytes, sketch);

	uint64 hash = XXH3_64bits_withSeed(bk_reader_whole(&bytes.reader), bytes.reader.size, seed);

	close_bytes(&bytes);
	return hash;
}

BK_FUNCTION(bk_hll_ops_hash)
{
	PG_RETURN_UINT32((uint32) hash_of_bytes(PG_GETARG_DATUM(0), 0));
}

BK_FUNCTION(bk_hll_ops_hash_extended)
{
	PG_RETURN_UINT64(hash_of_bytes(PG_GETARG_DATUM(0), PG_GETARG_INT64(1)));
}
