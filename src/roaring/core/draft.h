/*
 * A cell is the running OR or XOR of the chunks that share a key. As an array it is a bag that is
 * only appended to, and as a bitset it is not counted, until someone looks: then it is "settled".
 *
 * Additions run in the memory context that holds the cell.
 */
#ifndef BITKIT_ROARING_CORE_DRAFT_H
#define BITKIT_ROARING_CORE_DRAFT_H

#include "roaring/core/chunk.h"

/* A bag that would pass this many entries becomes a bitset. */
#define BK_MAX_BAG 1024

typedef struct BkDraft
{
	BkChunk chunk;
	char status; /* for the hash table */
	bool settled;
} BkDraft;

/* `upcoming`, which may be NULL, is the bitset that will be added to next, and is prefetched. */
extern void bk_draft_add(BkDraft *cell, BkSetOp op, const BkChunk *chunk, const uint64_t *upcoming);

/* Makes the cell's chunk a valid one, which may be empty. */
extern void bk_draft_finish(BkDraft *cell, BkSetOp op, MemoryContext memory);

/* By bytes, which take fewer instructions than words and are shared by fewer neighbours. */
static pg_attribute_always_inline void
bk_apply_member(BkSetOp op, uint64_t *words, Size low)
{
	static const uint8 bits[] = {1, 2, 4, 8, 16, 32, 64, 128};
	uint8 *byte = (uint8 *) words + low / 8;

	*byte = op == BK_OR ? *byte | bits[low % 8] : *byte ^ bits[low % 8];
}

/* For an OR cell. */
static inline void
bk_draft_add_member(BkDraft *cell, uint16 low)
{
	array_container_t *bag = &cell->chunk.body.array;

	if (cell->chunk.type == ARRAY_CONTAINER_TYPE &&
		bag->cardinality < Min(bag->capacity, BK_MAX_BAG))
	{
		bag->array[bag->cardinality++] = low;
		cell->settled = false;
		return;
	}

	BkChunk single = bk_array_chunk(cell->chunk.key, &low, 1);

	bk_draft_add(cell, BK_OR, &single, NULL);
}

#endif
