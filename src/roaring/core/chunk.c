/* Single chunks: their memory, their invariants, and changes from one container type to another. */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "roaring/core/chunk.h"

/*
 * Listing a bitset's members costs more than several operations on it, so a result stays a bitset
 * until it is this sparse, and takes its stored form only when it is stored.
 */
#define SPARSE_BITSET 256

#define WORDS_ALIGNMENT 64

/* Shared by all full chunks, so that long ranges allocate nothing. */
static const BkChunkRun full_run = {0, BK_CHUNK_LAST};

bool
bk_chunk_is_valid(const BkChunk *chunk)
{
	const char *reason;

	if (bk_container_count(BK_CONTAINER(chunk)) != (int) chunk->count)
		return false;
	if (chunk->type == BK_BITSET_CONTAINER)
		return chunk->count > 0 && bk_words_count(chunk->body.bitset.words) == (int) chunk->count;
	return bk_container_is_valid(BK_CONTAINER(chunk), &reason);
}

/* The byte before the aligned address holds its distance from the start of the allocation. */
uint64_t *
bk_alloc_words(void)
{
	uint8 *start = palloc(BK_BITSET_BYTES + WORDS_ALIGNMENT);
	uint8 *aligned = (uint8 *) TYPEALIGN(WORDS_ALIGNMENT, start + 1);

	aligned[-1] = (uint8) (aligned - start);
	return (uint64_t *) aligned;
}

static void
free_words(uint64_t *words)
{
	uint8 *aligned = (uint8 *) words;

	pfree(aligned - aligned[-1]);
}

static void *
duplicate(const void *data, Size size)
{
	return memcpy(palloc(size), data, size);
}

BkChunk
bk_chunk_copy(const BkChunk *chunk)
{
	int count = (int) chunk->count;
	const BkRunContainer *run = &chunk->body.run;

	if (count == 0)
		return bk_empty_chunk(chunk->key);
	if (count == BK_CHUNK_SPAN)
		return bk_run_chunk(chunk->key, &full_run, 1, count);
	if (chunk->type == BK_ARRAY_CONTAINER)
		return bk_array_chunk(chunk->key,
							  duplicate(chunk->body.array.array, count * sizeof(uint16)), count);
	if (chunk->type == BK_RUN_CONTAINER)
		return bk_run_chunk(chunk->key, duplicate(run->runs, run->n_runs * sizeof(BkChunkRun)),
							run->n_runs, count);
	return bk_bitset_chunk(
		chunk->key, memcpy(bk_alloc_words(), chunk->body.bitset.words, BK_BITSET_BYTES), count);
}

void
bk_chunk_free(BkChunk *chunk)
{
	if (chunk->type == BK_ARRAY_CONTAINER && chunk->body.array.array != NULL)
		pfree(chunk->body.array.array);
	else if (chunk->type == BK_BITSET_CONTAINER && chunk->body.bitset.words != NULL)
		free_words(chunk->body.bitset.words);
	else if (chunk->type == BK_RUN_CONTAINER && chunk->body.run.runs != &full_run)
		pfree(chunk->body.run.runs);
	*chunk = bk_empty_chunk(chunk->key);
}

void
bk_chunk_shrink_bitset(BkChunk *chunk)
{
	chunk->count = chunk->body.bitset.cardinality;
	if (chunk->count == 0)
		bk_chunk_free(chunk);
	else if (chunk->count <= SPARSE_BITSET)
	{
		BkChunk array =
			bk_array_chunk(chunk->key, palloc(chunk->count * sizeof(uint16)), (int) chunk->count);

		bk_chunk_to_array(chunk, array.body.array.array);
		bk_chunk_free(chunk);
		*chunk = array;
	}
}

void
bk_chunk_recount_bitset(BkChunk *chunk)
{
	chunk->body.bitset.cardinality = bk_words_count(chunk->body.bitset.words);
	bk_chunk_shrink_bitset(chunk);
}

int
bk_chunk_run_count(const BkChunk *chunk)
{
	return bk_container_run_count(BK_CONTAINER(chunk));
}

void
bk_chunk_to_array(const BkChunk *chunk, uint16 *out)
{
	if (chunk->type == BK_ARRAY_CONTAINER)
		memcpy(out, chunk->body.array.array, chunk->count * sizeof(uint16));
	else if (chunk->type == BK_BITSET_CONTAINER)
		bk_words_list(chunk->body.bitset.words, out);
	else
		for (int i = 0; i < chunk->body.run.n_runs; i++)
		{
			BkChunkRun run = chunk->body.run.runs[i];

			for (int step = 0; step <= run.length; step++)
				*out++ = run.value + step;
		}
}

void
bk_chunk_to_words(const BkChunk *chunk, uint64_t *out)
{
	if (chunk->type == BK_BITSET_CONTAINER)
	{
		memcpy(out, chunk->body.bitset.words, BK_BITSET_BYTES);
		return;
	}
	memset(out, 0, BK_BITSET_BYTES);
	if (chunk->type == BK_ARRAY_CONTAINER)
		bk_words_add_list(out, chunk->body.array.array, chunk->count);
	else
		for (int i = 0; i < chunk->body.run.n_runs; i++)
			bk_words_add_run(out, chunk->body.run.runs[i]);
}

static int
words_to_runs(const uint64_t *words, BkChunkRun *out)
{
	int count = 0;
	int start = -1;

	for (int i = 0; i < BK_BITSET_WORDS; i++)
	{
		/* The bits that differ from the one before: runs start and end at them, by turns. */
		uint64 edges = words[i] ^ (words[i] << 1 | (start >= 0));

		for (; edges != 0; edges &= edges - 1)
		{
			int position = i * 64 + pg_rightmost_one_pos64(edges);

			if (start >= 0)
				out[count++] = (BkChunkRun){start, position - start - 1};
			start = start >= 0 ? -1 : position;
		}
	}
	if (start >= 0)
		out[count++] = (BkChunkRun){start, BK_CHUNK_LAST - start};
	return count;
}

int
bk_chunk_to_runs(const BkChunk *chunk, BkChunkRun *out)
{
	int count = 0;

	if (chunk->type == BK_BITSET_CONTAINER)
		return words_to_runs(chunk->body.bitset.words, out);
	if (chunk->type == BK_RUN_CONTAINER)
	{
		memcpy(out, chunk->body.run.runs, chunk->body.run.n_runs * sizeof(BkChunkRun));
		return chunk->body.run.n_runs;
	}
	for (uint32 i = 0; i < chunk->count; i++)
	{
		uint16 member = chunk->body.array.array[i];

		if (count > 0 && member == out[count - 1].value + out[count - 1].length + 1)
			out[count - 1].length++;
		else
			out[count++] = (BkChunkRun){member, 0};
	}
	return count;
}
