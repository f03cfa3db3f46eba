/* Many keys reach the index in about its own order, so that each finds its pages in the cache. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "port/pg_bswap.h"

#include "common/sort.h"
#include "dictionary/numbers.h"
#include "scan/keys/strings.h"

/* The first four bytes that matter, as a number. An integer's are guessed to be its lowest. */
static uint32
prefix_of(Oid type, Datum key)
{
	uint32 prefix = 0;

	if (type == INT8OID)
		return (uint32) DatumGetInt64(key);
	if (type == UUIDOID)
		return pg_ntoh32(bk_load32(DatumGetPointer(key)));

	BkBytes bytes = bk_bytes_of(key, false);

	memcpy(&prefix, bytes.start, Min(bytes.length, sizeof(prefix)));
	return pg_ntoh32(prefix);
}

BkKeyList
bk_keys_without_number(const BkDictionary *dictionary, const BkKeyTable *keys, const int32 *numbers)
{
	uint32 count = bk_key_table_count(keys), wanted = 0;

	for (uint32 i = 0; i < count; i++)
		wanted += numbers[i] == 0;

	BkKeyList list = {palloc_extended(wanted * sizeof(uint64), MCXT_ALLOC_HUGE), 0};

	for (uint32 i = 0; i < count; i++)
	{
		if (numbers[i] != 0)
			continue;

		NullableDatum key = bk_key_table_value(keys, i, 0);

		if (!key.isnull)
			list.items[list.count++] =
				i |
				(wanted > BK_BATCH_ROWS ? (uint64) prefix_of(dictionary->key_type, key.value) << 32
										: 0);
	}
	bk_sort_uint64(list.items, list.count);
	return list;
}
