/* The pieces that other systems' formats are written from. */
#include "prelude.h"

#include "port/pg_bswap.h"

#include "interchange/export.h"
#include "roaring/format/format.h"

void
bk_export_little_endian(StringInfo out, uint64 number, int bytes)
{
	Assert(bytes <= (int) sizeof(number));
	appendBinaryStringInfo(out, (const char *) &number, bytes);
}

void
bk_export_varint(StringInfo out, uint64 number)
{
	for (; number >= 0x80; number >>= 7)
		bk_export_little_endian(out, number | 0x80, 1);
	bk_export_little_endian(out, number, 1);
}

void
bk_export_portable(StringInfo out, const BkSet *set, BkWidth width)
{
	int size = (int) bk_set_measure(set, width, BK_FORMS_UNCHANGED);

	enlargeStringInfo(out, size);
	bk_set_write(set, width, out->data + out->len);
	out->len += size;
}

static uint32
bucket_of(const BkChunk *chunk)
{
	return (uint32) (chunk->key >> 16);
}

void
bk_export_buckets(StringInfo out, const BkSet *set, bool big_endian_keys)
{
	BkSet bucket = {0};

	for (int64 i = 0; i < set->length;)
	{
		uint32 high = bucket_of(&set->chunks[i]);

		for (bucket.length = 0; i < set->length && bucket_of(&set->chunks[i]) == high; i++)
		{
			BkChunk chunk = set->chunks[i];

			chunk.key &= BK_CHUNK_LAST;
			bk_set_append(&bucket, chunk);
		}
		bk_export_little_endian(out, big_endian_keys ? pg_bswap32(high) : high, 4);
		bk_export_portable(out, &bucket, BK_WIDTH_32);
	}
}

uint32
bk_count_buckets(const BkSet *set)
{
	uint32 count = 0;

	for (int64 i = 0; i < set->length; i++)
		count += i == 0 || bucket_of(&set->chunks[i]) != bucket_of(&set->chunks[i - 1]);
	return count;
}
