/* Operations on single chunks, and the memory that CRoaring's kernels allocate for them. */
#include "prelude.h"

#include <roaring/memory.h>

#include "port/pg_bitutils.h"

#include "roaring/core/chunk.h"

/*
 * Listing a bitset's members costs more than several operations on it, so a result stays a bitset
 * until it is this sparse, and takes its stored form only when it is stored.
 */
#define SPARSE_BITSET 256

/* A result that is known to have no more runs than this is kept as runs. */
#define FEW_RUNS 256

#define WORDS_ALIGNMENT 64

/* Shared by all full chunks, so that long ranges allocate nothing. */
static const rle16_t full_run = {0, BK_CHUNK_LAST};

static void *
hook_malloc(size_t size)
{
	return MemoryContextAllocHuge(CurrentMemoryContext, size);
}

static void *
hook_realloc(void *pointer, size_t size)
{
	return pointer != NULL ? repalloc_huge(pointer, size) : hook_malloc(size);
}

static void *
hook_calloc(size_t count, size_t size)
{
	return palloc_extended(count * size, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
}

static void
hook_free(void *pointer)
{
	if (pointer != NULL)
		pfree(pointer);
}

/* The byte before the aligned address holds its distance from the start of the allocation. */
static void *
hook_aligned_malloc(size_t alignment, size_t size)
{
	uint8 *start = hook_malloc(size + alignment);
	uint8 *aligned = (uint8 *) TYPEALIGN(alignment, start + 1);

	aligned[-1] = (uint8) (aligned - start);
	return aligned;
}

static void
hook_aligned_free(void *pointer)
{
	uint8 *aligned = pointer;

	if (aligned != NULL)
		pfree(aligned - aligned[-1]);
}

/* The hook is process-wide and any other module may replace it, so it is set before each use. */
static void
use_memory_contexts(void)
{
	roaring_init_memory_hook((roaring_memory_t){hook_malloc, hook_realloc, hook_calloc, hook_free,
												hook_aligned_malloc, hook_aligned_free});
}

uint64_t *
bk_alloc_words(void)
{
	return hook_aligned_malloc(WORDS_ALIGNMENT, BK_BITSET_BYTES);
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
	const run_container_t *run = &chunk->body.run;

	if (count == BK_CHUNK_SPAN)
		return bk_run_chunk(chunk->key, &full_run, 1, count);
	if (chunk->type == ARRAY_CONTAINER_TYPE)
		return bk_array_chunk(chunk->key,
							  duplicate(chunk->body.array.array, count * sizeof(uint16)), count);
	if (chunk->type == RUN_CONTAINER_TYPE)
		return bk_run_chunk(chunk->key, duplicate(run->runs, run->n_runs * sizeof(rle16_t)),
							run->n_runs, count);
	return bk_bitset_chunk(
		chunk->key, memcpy(bk_alloc_words(), chunk->body.bitset.words, BK_BITSET_BYTES), count);
}

void
bk_chunk_free(BkChunk *chunk)
{
	if (chunk->type == ARRAY_CONTAINER_TYPE)
		hook_free(chunk->body.array.array);
	else if (chunk->type == BITSET_CONTAINER_TYPE)
		hook_aligned_free(chunk->body.bitset.words);
	else if (chunk->body.run.runs != &full_run)
		hook_free(chunk->body.run.runs);
	*chunk = bk_array_chunk(chunk->key, NULL, 0);
}

/* Takes over a container that CRoaring has made, or NULL. */
static BkChunk
adopt(uint64 key, container_t *container, uint8 type)
{
	BkChunk chunk = {.key = key, .type = type};

	if (container == NULL)
		return bk_array_chunk(key, NULL, 0);
	memcpy(&chunk.body, container, sizeof(chunk.body));
	pfree(container);
	chunk.count = container_get_cardinality(BK_CONTAINER(&chunk));
	if (chunk.count == 0)
		bk_chunk_free(&chunk);
	return chunk;
}

static void
shrink_sparse_bitset(BkChunk *chunk)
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
	chunk->body.bitset.cardinality = bitset_container_compute_cardinality(&chunk->body.bitset);
	shrink_sparse_bitset(chunk);
}

static BkChunk
combine_bitsets(BkSetOp op, const BkChunk *a, const BkChunk *b)
{
	static int (*const kernels[])(const bitset_container_t *, const bitset_container_t *,
								  bitset_container_t *) = {
		[BK_AND] = bitset_container_and,
		[BK_OR] = bitset_container_or,
		[BK_XOR] = bitset_container_xor,
		[BK_ANDNOT] = bitset_container_andnot,
	};
	BkChunk result = bk_bitset_chunk(a->key, bk_alloc_words(), 0);

	kernels[op](&a->body.bitset, &b->body.bitset, &result.body.bitset);
	shrink_sparse_bitset(&result);
	return result;
}

static uint32
most_runs(const BkChunk *chunk)
{
	return chunk->type == RUN_CONTAINER_TYPE ? (uint32) chunk->body.run.n_runs : chunk->count;
}

/*
 * CRoaring answers a long run minus a few members with 8 kB of bits. Over millions of chunks, a
 * result of megabytes would take gigabytes on its way.
 */
static BkChunk
keep_as_runs(BkChunk chunk, uint32 run_bound)
{
	if (run_bound > FEW_RUNS || chunk.type == RUN_CONTAINER_TYPE || chunk.count <= 4 * run_bound)
		return chunk;

	rle16_t *runs = palloc(run_bound * sizeof(rle16_t));
	BkChunk result =
		bk_run_chunk(chunk.key, runs, bk_chunk_to_runs(&chunk, runs), (int) chunk.count);

	bk_chunk_free(&chunk);
	return result;
}

BkChunk
bk_chunk_combine(BkSetOp op, const BkChunk *a, const BkChunk *b)
{
	static container_t *(*const kernels[])(const container_t *, uint8_t, const container_t *,
										   uint8_t, uint8_t *) = {
		[BK_AND] = container_and,
		[BK_OR] = container_or,
		[BK_XOR] = container_xor,
		[BK_ANDNOT] = container_andnot,
	};
	uint8 type;

	if (a->type == BITSET_CONTAINER_TYPE && b->type == BITSET_CONTAINER_TYPE)
		return combine_bitsets(op, a, b);
	use_memory_contexts();

	container_t *result = kernels[op](BK_CONTAINER(a), BK_CONTAINER(b), &type);

	return keep_as_runs(adopt(a->key, result, type), most_runs(a) + most_runs(b));
}

void
bk_chunk_shift(const BkChunk *chunk, uint16 offset, BkChunk *stay, BkChunk *spill)
{
	container_t *low = NULL;
	container_t *high = NULL;

	use_memory_contexts();
	if (offset != 0)
		container_add_offset(BK_CONTAINER(chunk), &low, &high, offset);
	*stay = offset != 0 ? adopt(chunk->key, low, chunk->type) : bk_chunk_copy(chunk);
	*spill = adopt(chunk->key + 1, high, chunk->type);
}

int
bk_chunk_run_count(const BkChunk *chunk)
{
	if (chunk->type == ARRAY_CONTAINER_TYPE)
		return array_container_number_of_runs(&chunk->body.array);
	if (chunk->type == BITSET_CONTAINER_TYPE)
		return bitset_container_number_of_runs((bitset_container_t *) &chunk->body.bitset);
	return chunk->body.run.n_runs;
}

void
bk_chunk_to_array(const BkChunk *chunk, uint16 *out)
{
	if (chunk->type == ARRAY_CONTAINER_TYPE)
		memcpy(out, chunk->body.array.array, chunk->count * sizeof(uint16));
	else if (chunk->type == BITSET_CONTAINER_TYPE)
		bitset_extract_setbits_uint16(chunk->body.bitset.words, BK_BITSET_WORDS, out, 0);
	else
		for (int i = 0; i < chunk->body.run.n_runs; i++)
		{
			rle16_t run = chunk->body.run.runs[i];

			for (int step = 0; step <= run.length; step++)
				*out++ = run.value + step;
		}
}

void
bk_chunk_to_words(const BkChunk *chunk, uint64_t *out)
{
	if (chunk->type == BITSET_CONTAINER_TYPE)
	{
		memcpy(out, chunk->body.bitset.words, BK_BITSET_BYTES);
		return;
	}
	memset(out, 0, BK_BITSET_BYTES);
	if (chunk->type == ARRAY_CONTAINER_TYPE)
		bitset_set_list(out, chunk->body.array.array, chunk->count);
	else
		for (int i = 0; i < chunk->body.run.n_runs; i++)
			bitset_set_lenrange(out, chunk->body.run.runs[i].value, chunk->body.run.runs[i].length);
}

static int
words_to_runs(const uint64_t *words, rle16_t *out)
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
				out[count++] = (rle16_t){start, position - start - 1};
			start = start >= 0 ? -1 : position;
		}
	}
	if (start >= 0)
		out[count++] = (rle16_t){start, BK_CHUNK_LAST - start};
	return count;
}

int
bk_chunk_to_runs(const BkChunk *chunk, rle16_t *out)
{
	int count = 0;

	if (chunk->type == BITSET_CONTAINER_TYPE)
		return words_to_runs(chunk->body.bitset.words, out);
	if (chunk->type == RUN_CONTAINER_TYPE)
	{
		memcpy(out, chunk->body.run.runs, chunk->body.run.n_runs * sizeof(rle16_t));
		return chunk->body.run.n_runs;
	}
	for (uint32 i = 0; i < chunk->count; i++)
	{
		uint16 member = chunk->body.array.array[i];

		if (count > 0 && member == out[count - 1].value + out[count - 1].length + 1)
			out[count - 1].length++;
		else
			out[count++] = (rle16_t){member, 0};
	}
	return count;
}
