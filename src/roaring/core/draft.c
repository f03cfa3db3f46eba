/* Adding to one cell of a fold. */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "roaring/core/draft.h"

/* A longer bag is sorted by way of a bitset. */
#define MAX_SORTED_BAG 64

#define LIST_LANES 8
#define WORDS_IN_CACHE_LINE 8

#define ST_SORT sort_lows
#define ST_ELEMENT_TYPE uint16
#define ST_COMPARE(a, b) (*(a) - *(b))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/*
 * Neighbours in a sorted list often share a byte, and each would wait for the other's store. So,
 * unlike bitset_set_list(), this works on distant parts of the list by turns.
 */
static pg_attribute_always_inline void
apply_list(BkSetOp op, uint64_t *words, const array_container_t *list, const uint64_t *upcoming)
{
	const uint16 *lows = list->array;
	Size count = list->cardinality;
	Size stride = count / LIST_LANES;

	for (Size i = 0; i < stride; i++)
	{
		const uint64_t *lines = upcoming + i * 2 * WORDS_IN_CACHE_LINE % BK_BITSET_WORDS;

		__builtin_prefetch(lines, 1);
		__builtin_prefetch(lines + WORDS_IN_CACHE_LINE, 1);
#pragma GCC unroll 8
		for (Size lane = 0; lane < LIST_LANES; lane++)
			bk_apply_member(op, words, lows[i + lane * stride]);
	}
	for (Size i = stride * LIST_LANES; i < count; i++)
		bk_apply_member(op, words, lows[i]);
}

static void
apply_to_words(BkSetOp op, bitset_container_t *target, const BkChunk *chunk,
			   const uint64_t *upcoming)
{
	upcoming = upcoming != NULL ? upcoming : target->words;
	if (chunk->type == ARRAY_CONTAINER_TYPE && op == BK_OR)
		apply_list(BK_OR, target->words, &chunk->body.array, upcoming);
	else if (chunk->type == ARRAY_CONTAINER_TYPE)
		apply_list(BK_XOR, target->words, &chunk->body.array, upcoming);
	else if (chunk->type == BITSET_CONTAINER_TYPE)
		(op == BK_OR ? bitset_container_or_nocard
					 : bitset_container_xor_nocard)(target, &chunk->body.bitset, target);
	else
		for (int i = 0; i < chunk->body.run.n_runs; i++)
		{
			rle16_t run = chunk->body.run.runs[i];

			(op == BK_OR ? bitset_set_range : bitset_flip_range)(target->words, run.value,
																 run.value + run.length + 1);
		}
}

/* Sorts a bag in place. Under XOR, repeats cancel in pairs. */
static void
settle_bag(BkSetOp op, BkChunk *chunk)
{
	array_container_t *bag = &chunk->body.array;
	int kept = 0;

	if (bag->cardinality > MAX_SORTED_BAG)
	{
		uint64_t words[BK_BITSET_WORDS] = {0};

		apply_to_words(op, &(bitset_container_t){0, words}, chunk, NULL);
		kept = (int) bitset_extract_setbits_uint16(words, BK_BITSET_WORDS, bag->array, 0);
	}
	else
	{
		sort_lows(bag->array, bag->cardinality);
		for (int i = 0; i < bag->cardinality; i++)
			if (kept == 0 || bag->array[kept - 1] != bag->array[i])
				bag->array[kept++] = bag->array[i];
			else if (op == BK_XOR)
				kept--;
	}
	chunk->count = bag->cardinality = kept;
}

void
bk_draft_finish(BkDraft *cell, BkSetOp op, MemoryContext memory)
{
	if (cell->settled)
		return;

	MemoryContext caller = MemoryContextSwitchTo(memory);

	if (cell->chunk.type == ARRAY_CONTAINER_TYPE)
		settle_bag(op, &cell->chunk);
	else
		bk_chunk_recount_bitset(&cell->chunk);
	MemoryContextSwitchTo(caller);
	cell->settled = true;
}

static void
replace_chunk(BkDraft *cell, BkChunk chunk)
{
	bk_chunk_free(&cell->chunk);
	cell->chunk = chunk;
	cell->settled = true;
}

static void
append_to_bag(array_container_t *bag, const array_container_t *more)
{
	if (bag->cardinality + more->cardinality > bag->capacity)
	{
		bag->capacity = (int) pg_nextpower2_32(Max(bag->cardinality + more->cardinality, 4));
		bag->array = repalloc(bag->array, bag->capacity * sizeof(uint16));
	}
	memcpy(bag->array + bag->cardinality, more->array, more->cardinality * sizeof(uint16));
	bag->cardinality += more->cardinality;
}

void
bk_draft_add(BkDraft *cell, BkSetOp op, const BkChunk *chunk, const uint64_t *upcoming)
{
	BkChunk *own = &cell->chunk;

	/* Runs stay runs: as bitsets, a long range would take 500 times the memory. */
	if (own->type == ARRAY_CONTAINER_TYPE && chunk->type == RUN_CONTAINER_TYPE)
		bk_draft_finish(cell, op, CurrentMemoryContext);

	if (cell->settled && own->count == 0)
		replace_chunk(cell, bk_chunk_copy(chunk));
	else if (own->type == BITSET_CONTAINER_TYPE)
	{
		apply_to_words(op, &own->body.bitset, chunk, upcoming);
		cell->settled = false;
	}
	else if (own->type == RUN_CONTAINER_TYPE || chunk->type == RUN_CONTAINER_TYPE)
		replace_chunk(cell, bk_chunk_combine(op, own, chunk));
	else if (chunk->type == ARRAY_CONTAINER_TYPE &&
			 own->body.array.cardinality + chunk->count <= BK_MAX_BAG)
	{
		append_to_bag(&own->body.array, &chunk->body.array);
		cell->settled = false;
	}
	else
	{
		BkChunk bitset = bk_bitset_chunk(own->key, memset(bk_alloc_words(), 0, BK_BITSET_BYTES), 0);

		apply_to_words(op, &bitset.body.bitset, own, NULL);
		apply_to_words(op, &bitset.body.bitset, chunk, NULL);
		/* A bag that was full of repeats goes back to being a short one. */
		bk_chunk_recount_bitset(&bitset);
		replace_chunk(cell, bitset);
	}
}
