/* The keys of Bloom filters and native sketches, and how they are hashed. */
#include "prelude.h"

#include "mb/pg_wchar.h"
#include "utils/array.h"

#include "common/keys.h"

const char *
bk_key_type_name(BkKeyType type)
{
	static const char *const names[] = {"none", "integer", "text", "uuid", "bytea"};

	return names[type];
}

const char *
bk_key_sql_type(BkKeyType type)
{
	return type == BK_KEY_INTEGER ? "bigint" : bk_key_type_name(type);
}

const char *
bk_text_as_utf8(Datum key, Size *length)
{
	const text *value = DatumGetTextPP(key);
	const char *stored = VARDATA_ANY(value);
	const char *utf8 = pg_server_to_any(stored, VARSIZE_ANY_EXHDR(value), PG_UTF8);

	*length = utf8 == stored ? VARSIZE_ANY_EXHDR(value) : strlen(utf8);
	return utf8;
}

uint64
bk_hash_varlena_key(BkKeyType type, Datum key)
{
	if (type == BK_KEY_TEXT)
	{
		Size length;
		const char *utf8 = bk_text_as_utf8(key, &length);

		return XXH3_64bits(utf8, length);
	}

	const bytea *value = DatumGetByteaPP(key);

	return XXH3_64bits(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
}

uint64 *
bk_key_hash_array(BkKeyType type, Datum keys, Size *count)
{
	ArrayType *array = DatumGetArrayTypeP(keys);
	Size length = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	uint64 *hashes = MemoryContextAllocHuge(CurrentMemoryContext, length * sizeof(uint64));
	ArrayIterator elements = array_create_iterator(array, 0, NULL);
	Datum key;
	bool is_null;

	*count = 0;
	while (array_iterate(elements, &key, &is_null))
	{
		CHECK_FOR_INTERRUPTS();
		if (!is_null)
			hashes[(*count)++] = bk_key_hash(type, key);
	}
	array_free_iterator(elements);
	return hashes;
}
