/* Changing the words of a bitset in place. */
#include "prelude.h"

#include "common/vector.h"
#include "roaring/core/words.h"

#define LIST_LANES 8
#define WORDS_IN_CACHE_LINE 8

/* With its bit from a shift, and not from a table as in bk_apply_member(), a member costs one load
 * less. */
static pg_attribute_always_inline void
apply_to_half_word(BkSetOp op, uint64_t *words, Size low)
{
	uint32 *half = (uint32 *) words + low / 32;
	uint32 bit = (uint32) 1 << low % 32;

	*half = op == BK_OR ? *half | bit : op == BK_XOR ? *half ^ bit : *half & ~bit;
}

/*
 * Neighbours in a sorted list often share a word, and each would wait for the other's store. So,
 * unlike bk_words_add_list(), this works on distant parts of the list by turns.
 */
static pg_attribute_always_inline void
apply_list(BkSetOp op, uint64_t *words, const BkArrayContainer *list, const uint64_t *upcoming)
{
	const char *lows = (const char *) list->array;
	Size count = list->cardinality;
	Size stride = count / LIST_LANES;

	for (Size i = 0; i < stride; i++)
	{
		const uint64_t *lines = upcoming + i * 2 * WORDS_IN_CACHE_LINE % BK_BITSET_WORDS;

		__builtin_prefetch(lines, 1);
		__builtin_prefetch(lines + WORDS_IN_CACHE_LINE, 1);
#pragma GCC unroll 8
		for (Size lane = 0; lane < LIST_LANES; lane++)
			apply_to_half_word(op, words, bk_load16(lows + 2 * (i + lane * stride)));
	}
	for (Size i = stride * LIST_LANES; i < count; i++)
		apply_to_half_word(op, words, bk_load16(lows + 2 * i));
}

static pg_attribute_always_inline void
apply_any_list(BkSetOp op, uint64_t *words, const BkArrayContainer *list, const uint64_t *upcoming)
{
	if (op == BK_OR)
		apply_list(BK_OR, words, list, upcoming);
	else if (op == BK_XOR)
		apply_list(BK_XOR, words, list, upcoming);
	else
		apply_list(BK_ANDNOT, words, list, upcoming);
}

static BK_AVX2 void
apply_list_avx2(BkSetOp op, uint64_t *words, const BkArrayContainer *list, const uint64_t *upcoming)
{
	apply_any_list(op, words, list, upcoming);
}

static void
apply_runs(BkSetOp op, uint64_t *words, const BkRunContainer *runs)
{
	uint32 end = 0;

	for (int i = 0; i < runs->n_runs; i++)
	{
		uint32 start = runs->runs[i].value;

		if (op == BK_AND)
			bk_words_apply_range(BK_ANDNOT, words, end, start);
		end = start + runs->runs[i].length + 1;
		if (op != BK_AND)
			bk_words_apply_range(op, words, start, end);
	}
	if (op == BK_AND)
		bk_words_apply_range(BK_ANDNOT, words, end, BK_CHUNK_SPAN);
}

void
bk_apply_chunk(BkSetOp op, uint64_t *words, const BkChunk *chunk, const uint64_t *upcoming)
{
	Assert(op != BK_AND || chunk->type != BK_ARRAY_CONTAINER);
	upcoming = upcoming != NULL ? upcoming : words;
	if (chunk->type == BK_BITSET_CONTAINER)
		bk_combine_words(op, words, chunk->body.bitset.words, words);
	else if (chunk->type == BK_RUN_CONTAINER)
		apply_runs(op, words, &chunk->body.run);
	else if (bk_has_avx2())
		apply_list_avx2(op, words, &chunk->body.array, upcoming);
	else
		apply_any_list(op, words, &chunk->body.array, upcoming);
}
