/*
 * Between ids and positions. Within a block, the id that has p ids before it is at position p, and
 * slices and masks are strings of bits by position.
 */
#ifndef BITKIT_BSI_CORE_POSITIONS_H
#define BITKIT_BSI_CORE_POSITIONS_H

#include "bsi/core/format.h"

typedef struct BkBsiMask
{
	const void *bits;
	uint32 count; /* of its ones */
} BkBsiMask;

/* How many of the mask's positions the slice has set. */
static inline uint32
bk_bsi_count_ones(const BkBsiBlock *block, const BkBsiSlice *slice, BkBsiMask mask)
{
	BkBitString room;

	if (bk_bsi_is_constant(slice->form))
		return slice->form * mask.count;
	return bk_kernels.count_common(bk_bsi_slice_bits(block, slice, room.words), mask.bits,
								   bk_lines(block->ids.count));
}

/* The next two may write their result to `room`, and may borrow from their arguments. */
extern BkBsiMask bk_bsi_mask_all(uint32 positions, BkBitString *room);

/* The positions of those `ids` that are in `wanted`. */
extern BkBsiMask bk_bsi_mask_of(const BkChunk *ids, const BkChunk *wanted, BkBitString *room);

/* The ids at a mask's positions, as an owned chunk. */
extern BkChunk bk_bsi_ids_at(const BkChunk *ids, const void *mask);

/* -1 if the id is not there. */
extern int32 bk_bsi_position(const BkChunk *ids, uint16 low);

/* Walks the blocks that have ids in an audience. Without an audience, it walks them all. */
typedef struct BkBsiWalk
{
	BkBitString room;
	const BkBsi *bsi;
	const BkSet *audience;
	int64 next_chunk;
	uint32 next_block;

	/* What bk_bsi_walk_next() has found. */
	uint32 index;
	BkBsiBlock block;
	BkBsiMask mask;
} BkBsiWalk;

extern void bk_bsi_walk_begin(BkBsiWalk *walk, const BkBsi *bsi, const BkSet *audience);
extern bool bk_bsi_walk_next(BkBsiWalk *walk);

/* Makes the next step go to this block, or beyond it. */
static inline void
bk_bsi_walk_skip_to(BkBsiWalk *walk, uint32 index)
{
	Assert(index >= walk->next_block);
	walk->next_block = index;
}

#endif
