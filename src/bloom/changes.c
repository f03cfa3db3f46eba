/* The SQL functions that add keys to a filter and remove them. */
#include "prelude.h"

#include "utils/array.h"

#include "bloom/cells.h"
#include "bloom/filter.h"
#include "bloom/imported.h"
#include "common/in_place.h"

/* A change in place cannot be interrupted, so more keys than this go into a copy. */
#define MAX_KEYS_IN_PLACE 65536

/* The keys of one call, hashed as the filter hashes them. Nothing can fail once they are. */
typedef struct Keys
{
	Size count;
	uint64 *native;
	BkImportedHash *imported;
} Keys;

static BkImportedHash
hash_for_imported(const BkBloomShape *shape, Datum key)
{
	BkImportedHash hash;

	if (!bk_imported_hash(shape, key, &hash))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("key " INT64_FORMAT " is out of range for a bloom filter of 32-bit integers",
					   DatumGetInt64(key)));
	return hash;
}

static Keys
hash_one_key(const BkBloomShape *shape, Datum key)
{
	Keys keys = {.count = 1};

	if (bk_bloom_is_imported(shape))
		*(keys.imported = palloc(sizeof(BkImportedHash))) = hash_for_imported(shape, key);
	else
		*(keys.native = palloc(sizeof(uint64))) = bk_key_hash(shape->key_type, key);
	return keys;
}

static Keys
hash_array(const BkBloomShape *shape, ArrayType *array)
{
	Keys keys = {0};

	if (!bk_bloom_is_imported(shape))
	{
		keys.native = bk_key_hash_array(shape->key_type, PointerGetDatum(array), &keys.count);
		return keys;
	}

	Size length = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	ArrayIterator elements = array_create_iterator(array, 0, NULL);
	Datum key;
	bool is_null;

	keys.imported = MemoryContextAllocHuge(CurrentMemoryContext, length * sizeof(BkImportedHash));
	while (array_iterate(elements, &key, &is_null))
	{
		CHECK_FOR_INTERRUPTS();
		if (!is_null)
			keys.imported[keys.count++] = hash_for_imported(shape, key);
	}
	return keys;
}

static bool
has_any_key(ArrayType *array)
{
	ArrayIterator elements = array_create_iterator(array, 0, NULL);
	Datum key;
	bool is_null = true;

	while (is_null && array_iterate(elements, &key, &is_null))
		CHECK_FOR_INTERRUPTS();
	return !is_null;
}

static void
apply_keys(bytea *value, const BkBloomShape *shape, const Keys *keys, BkBloomKeyUse use)
{
	if (use == BK_BLOOM_REMOVE)
	{
		bk_bloom_remove_hashes(shape, bk_bloom_cells(value), keys->native, keys->count);
		return;
	}

	/* An empty filter takes the type of its first key. */
	memcpy(VARDATA(value), shape, BK_BLOOM_HEADER_BYTES);
	if (bk_bloom_is_imported(shape))
		bk_imported_add(shape, bk_bloom_cells(value), keys->imported, keys->count);
	else
		bk_bloom_add_hashes(shape, bk_bloom_cells(value), 0, keys->native, keys->count);
}

/* The filter in argument 0, with the key or the array of keys in argument 1 added or removed. */
static Datum
change_keys(FunctionCallInfo fcinfo, BkKeyType key_type, BkBloomKeyUse use, bool is_array)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();

	BkExpandedBloom *variable = bk_changeable_arg(fcinfo, 0, &bk_expanded_bloom_methods);
	ArrayType *array = is_array && !PG_ARGISNULL(1) ? PG_GETARG_ARRAYTYPE_P(1) : NULL;

	if (PG_ARGISNULL(1) || (is_array && !has_any_key(array)))
		return variable != NULL ? bk_changeable_datum(fcinfo, variable)
								: MakeExpandedObjectReadOnly(PG_GETARG_DATUM(0), false, -1);

	BkBloomShape shape;
	const uint8 *cells = bk_bloom_read(PG_GETARG_DATUM(0), &shape);
	BkBloomShape keyed = shape;

	bk_bloom_check_key(shape.key_type, key_type, use);
	keyed.key_type = key_type;

	Keys keys = is_array ? hash_array(&keyed, array) : hash_one_key(&keyed, PG_GETARG_DATUM(1));

	if (!bk_may_change_in_place(fcinfo) || keys.count > MAX_KEYS_IN_PLACE)
	{
		bytea *copy = bk_bloom_make(&shape, cells);

		apply_keys(copy, &keyed, &keys, use);
		PG_RETURN_BYTEA_P(copy);
	}
	if (variable == NULL)
		variable = bk_bloom_make_expanded(&shape, cells);
	HOLD_INTERRUPTS();
	apply_keys(variable->value, &keyed, &keys, use);
	RESUME_INTERRUPTS();
	return bk_changeable_datum(fcinfo, variable);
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
