/* Roaring bitmaps to and from plain bits. */
#include "prelude.h"

#include "roaring/sql/datum.h"
#include "roaring/sql/dense.h"

Datum
bk_roaring_from_bits(const char *bits, Size size, BkWidth width)
{
	BkResult *result = bk_result_begin(width);
	BkSet set = {0};

	for (Size offset = 0; offset < size; offset += BK_BITSET_BYTES)
	{
		Size length = Min(BK_BITSET_BYTES, size - offset);
		char *words = (char *) bk_alloc_words();
		BkChunk chunk = bk_bitset_chunk(offset / BK_BITSET_BYTES, words, 0);

		memcpy(words, bits + offset, length);
		memset(words + length, 0, BK_BITSET_BYTES - length);
		bk_chunk_recount_bitset(&chunk);
		if (chunk.count > 0)
			bk_checked_member((int64) bk_chunk_extreme(&chunk, false), width);
		bk_set_append(&set, chunk);
	}
	return bk_result_end(result, set);
}

int64
bk_roaring_last_bit(Datum bitmap, BkWidth width)
{
	uint64 member;

	if (!bk_roaring_extreme(bitmap, width, true, &member))
		return -1;

	int64 number = bk_member_to_number(member, width);

	if (number < 0)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("member " INT64_FORMAT " is negative, and has no bit position", number));
	return number;
}

void
bk_roaring_to_bits(Datum bitmap, BkWidth width, char *bits, Size size)
{
	const BkSet *set = bk_roaring_set(bitmap, width);
	uint64_t words[BK_BITSET_WORDS];
	int64 next = 0;

	for (Size offset = 0; offset < size; offset += BK_BITSET_BYTES)
	{
		Size length = Min(BK_BITSET_BYTES, size - offset);

		CHECK_FOR_INTERRUPTS();
		if (next < set->length && set->chunks[next].key == offset / BK_BITSET_BYTES)
		{
			bk_chunk_to_words(&set->chunks[next++], words);
			memcpy(bits + offset, words, length);
		}
		else
			memset(bits + offset, 0, length);
	}
}
