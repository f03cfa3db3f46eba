/* All the slices of one block as plain bits, and turning them into numbers and back. */
#ifndef BITKIT_BSI_CORE_SLICES_H
#define BITKIT_BSI_CORE_SLICES_H

#include "bsi/core/format.h"

/*
 * Slices that cannot be read in place are written to one of these fixed areas, so that a query
 * allocates and faults in no memory for them. Starting to use an area ends its last use.
 */
typedef enum BkBsiArea
{
	BK_AREA_LEFT,
	BK_AREA_RIGHT,
	BK_AREA_RESULT,
	BK_AREA_COUNT
} BkBsiArea;

typedef struct BkBsiSlices
{
	uint32 positions;
	int lines;
	int depth;
	char *area;
	const void *bits[BK_BSI_MAX_DEPTH + 1]; /* bit 0 first; a sum is one deeper than its terms */
} BkBsiSlices;

/* Leaves `bits` for the caller to fill. */
extern void bk_bsi_slices_begin(BkBsiSlices *slices, BkBsiArea area, uint32 positions, int depth);

extern void bk_bsi_unpack(BkBsiSlices *slices, BkBsiArea area, const BkBsiBlock *block);

/* Where to write a slice. The spare line keeps full slices out of each other's cache sets. */
static inline uint64_t *
bk_bsi_slice_room(const BkBsiSlices *slices, int bit)
{
	return (uint64_t *) (slices->area + (Size) bit * (slices->lines + 1) * BK_LINE_BYTES);
}

/* In two's complement, every bit above the depth is the sign. */
static inline const void *
bk_bsi_slice(const BkBsiSlices *slices, int bit)
{
	return slices->bits[Min(bit, slices->depth - 1)];
}

/*
 * Makes up to 64 slices, from `first_bit` up to the depth, out of one number for each position.
 * The numbers are read in groups of eight, so the array needs room for that.
 */
extern void bk_bsi_slice_numbers(BkBsiSlices *slices, int first_bit, const int64 *numbers);

/* The reverse, with the same need for room, for slices whose values fit bigint. */
extern void bk_bsi_gather_numbers(const BkBsiSlices *slices, int64 *numbers);

/*
 * The positions whose value is at least `bound`, or above it if `strictly`, as a slice. The result
 * may be in `room`.
 */
extern const void *bk_bsi_at_least(const BkBsiSlices *slices, int64 bound, bool strictly,
								   BkBitString *room);

#endif
