/* Where Parquet and Guava put a key's bits. */
#include "prelude.h"

#include "bloom/imported.h"
#include "common/murmur.h"

static BkImportedHash
hash_bytes_of_key(const BkBloomShape *shape, const void *bytes, Size length)
{
	if (bk_bloom_is_parquet(shape))
		return (BkImportedHash){.first = XXH64(bytes, length, 0)};

	BkMurmur128 hash = bk_murmur3_128(bytes, length, 0);

	return (BkImportedHash){hash.first, hash.second};
}

bool
bk_imported_hash(const BkBloomShape *shape, Datum key, BkImportedHash *hash)
{
	const void *bytes;
	Size length;
	int64 number;

	if (shape->key_type == BK_KEY_INTEGER)
	{
		number = DatumGetInt64(key);
		if (bk_bloom_has_int32_keys(shape) && number != (int32) number)
			return false;

		/* The machine is little-endian, so the first four bytes are the 32-bit number. */
		bytes = &number;
		length = bk_bloom_has_int32_keys(shape) ? sizeof(int32) : sizeof(int64);
	}
	else if (shape->key_type == BK_KEY_TEXT)
		bytes = bk_text_as_utf8(key, &length);
	else if (shape->key_type == BK_KEY_UUID)
	{
		bytes = DatumGetUUIDP(key)->data;
		length = UUID_LEN;
	}
	else
	{
		const bytea *value = DatumGetByteaPP(key);

		bytes = VARDATA_ANY(value);
		length = VARSIZE_ANY_EXHDR(value);
	}
	*hash = hash_bytes_of_key(shape, bytes, length);
	return true;
}

static uint64
parquet_bit(const BkBloomShape *shape, uint64 hash, uint32 word)
{
	static const uint32 salts[BK_PARQUET_HASHES] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
													0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
	uint64 block = (hash >> 32) * shape->blocks >> 32;

	return (block * BK_PARQUET_HASHES + word) * 32 + ((uint32) hash * salts[word] >> 27);
}

static uint64
old_guava_bit(const BkBloomShape *shape, uint64 hash, uint32 index)
{
	uint32 sum = (uint32) hash + (index + 1) * (uint32) (hash >> 32);

	return (sum > PG_INT32_MAX ? ~sum : sum) % bk_bloom_bits(shape);
}

uint64
bk_imported_bit(const BkBloomShape *shape, BkImportedHash hash, uint32 index)
{
	Assert(bk_bloom_is_imported(shape) && index < shape->hashes);
	if (bk_bloom_is_parquet(shape))
		return parquet_bit(shape, hash.first, index);
	if (bk_bloom_is_old_guava(shape))
		return old_guava_bit(shape, hash.first, index);
	return ((hash.first + index * hash.second) & PG_INT64_MAX) % bk_bloom_bits(shape);
}

void
bk_imported_add(const BkBloomShape *shape, uint8 *cells, const BkImportedHash *hashes, Size count)
{
	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		for (uint32 index = 0; index < shape->hashes; index++)
		{
			uint64 bit = bk_imported_bit(shape, hashes[i], index);

			cells[bit / 8] |= 1 << bit % 8;
		}
	}
}
