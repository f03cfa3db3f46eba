/* Adding a distance to every member, a chunk at a time. */
#include "prelude.h"

#include "roaring/core/set.h"

static void
shift_array(const BkChunk *chunk, uint16 offset, BkChunk *stay, BkChunk *spill)
{
	const BkArrayContainer *array = &chunk->body.array;
	uint16 moved[BK_ARRAY_MAX];
	int staying = 0;

	for (int i = 0; i < array->cardinality; i++)
	{
		moved[i] = array->array[i] + offset;
		staying += array->array[i] + offset < BK_CHUNK_SPAN;
	}

	BkChunk low = bk_array_chunk(chunk->key, moved, staying);
	BkChunk high = bk_array_chunk(chunk->key + 1, moved + staying, array->cardinality - staying);

	*stay = bk_chunk_copy(&low);
	*spill = bk_chunk_copy(&high);
}

/* The runs moved by a distance, which may be negative, and cut to the span of one chunk. */
static BkChunk
shift_runs(const BkRunContainer *source, int distance, uint64 key)
{
	BkChunkRun *runs = palloc(source->n_runs * sizeof(BkChunkRun));
	int run_count = 0;
	int count = 0;

	for (int i = 0; i < source->n_runs; i++)
	{
		int first = Max(source->runs[i].value + distance, 0);
		int last = Min(source->runs[i].value + source->runs[i].length + distance, BK_CHUNK_LAST);

		if (first <= last)
		{
			runs[run_count++] = (BkChunkRun){first, last - first};
			count += last - first + 1;
		}
	}

	BkChunk chunk = bk_run_chunk(key, runs, run_count, count);

	if (count == 0)
		bk_chunk_free(&chunk);
	return chunk;
}

static BkChunk
copy_words(uint64 key, const uint64_t *words)
{
	BkChunk chunk = bk_bitset_chunk(key, memcpy(bk_alloc_words(), words, BK_BITSET_BYTES), 0);

	bk_chunk_recount_bitset(&chunk);
	return chunk;
}

static void
shift_bitset(const BkChunk *chunk, uint16 offset, BkChunk *stay, BkChunk *spill)
{
	uint64_t moved[2 * BK_BITSET_WORDS] = {0};
	uint64_t *out = moved + offset / 64;
	uint64 carry = 0;

	for (int i = 0; i < BK_BITSET_WORDS; i++)
	{
		uint64 word = bk_load64((const char *) chunk->body.bitset.words + i * sizeof(uint64));

		out[i] = word << offset % 64 | carry;
		/* In two steps, since a shift by 64 is undefined. */
		carry = word >> 1 >> (63 - offset % 64);
	}
	out[BK_BITSET_WORDS] = carry;
	*stay = copy_words(chunk->key, moved);
	*spill = copy_words(chunk->key + 1, moved + BK_BITSET_WORDS);
}

void
bk_chunk_shift(const BkChunk *chunk, uint16 offset, BkChunk *stay, BkChunk *spill)
{
	Assert(bk_chunk_is_valid(chunk));
	if (offset == 0)
	{
		*stay = bk_chunk_copy(chunk);
		*spill = bk_empty_chunk(chunk->key + 1);
	}
	else if (chunk->type == BK_ARRAY_CONTAINER)
		shift_array(chunk, offset, stay, spill);
	else if (chunk->type == BK_BITSET_CONTAINER)
		shift_bitset(chunk, offset, stay, spill);
	else
	{
		*stay = shift_runs(&chunk->body.run, offset, chunk->key);
		*spill = shift_runs(&chunk->body.run, offset - BK_CHUNK_SPAN, chunk->key + 1);
	}
}

/* Moves an owned chunk to the end of the set, joining it to a chunk with the same key. */
static void
append_shifted(BkSet *result, BkChunk chunk, int64 key_shift, uint64 last_key)
{
	/* A key that would be negative wraps to far above the last one. */
	chunk.key += (uint64) key_shift;
	if (chunk.count == 0 || chunk.key > last_key)
		bk_chunk_free(&chunk);
	else if (result->length > 0 && result->chunks[result->length - 1].key == chunk.key)
	{
		BkChunk earlier = result->chunks[--result->length];

		bk_set_append(result, bk_chunk_combine(BK_OR, &earlier, &chunk));
		bk_chunk_free(&earlier);
		bk_chunk_free(&chunk);
	}
	else
		bk_set_append(result, chunk);
}

BkSet
bk_set_shift(const BkSet *set, int64 distance, bool subtract, BkWidth width)
{
	/* Split before negating: -2^63 has no negation. */
	int64 key_shift = distance >> 16;
	uint16 offset = (uint16) distance;
	BkSet result = {0};

	if (subtract)
	{
		key_shift = -key_shift - (offset != 0);
		offset = (uint16) -offset;
	}
	for (int64 i = 0; i < set->length; i++)
	{
		BkChunk stay;
		BkChunk spill;

		CHECK_FOR_INTERRUPTS();
		bk_chunk_shift(&set->chunks[i], offset, &stay, &spill);
		append_shifted(&result, stay, key_shift, bk_width_last_member(width) >> 16);
		append_shifted(&result, spill, key_shift, bk_width_last_member(width) >> 16);
	}
	return result;
}
