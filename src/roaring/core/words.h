/* Changing the 1024 words of a bitset in place, without counting its members. */
#ifndef BITKIT_ROARING_CORE_WORDS_H
#define BITKIT_ROARING_CORE_WORDS_H

#include "roaring/core/chunk.h"

/* OR, XOR or ANDNOT with one member. Neighbouring members share a byte less often than a word. */
static pg_attribute_always_inline void
bk_apply_member(BkSetOp op, uint64_t *words, Size low)
{
	static const uint8 bits[] = {1, 2, 4, 8, 16, 32, 64, 128};
	uint8 *byte = (uint8 *) words + low / 8;

	*byte = op == BK_OR    ? *byte | bits[low % 8]
			: op == BK_XOR ? *byte ^ bits[low % 8]
						   : *byte & ~bits[low % 8];
}

/* The words need no alignment. */
static inline bool
bk_words_contain(const void *words, uint16 low)
{
	return ((const uint8 *) words)[low / 8] >> (low % 8) & 1;
}

/*
 * Combines the words with a chunk. An array may be in any order, and cannot be the operand of AND.
 * `upcoming`, which may be NULL, is the bitset that will be changed next, and is prefetched.
 */
extern void bk_apply_chunk(BkSetOp op, uint64_t *words, const BkChunk *chunk,
						   const uint64_t *upcoming);

#endif
