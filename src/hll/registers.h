/* Loops over a sketch's registers: a byte each in memory, packed when stored. */
#ifndef BITKIT_HLL_REGISTERS_H
#define BITKIT_HLL_REGISTERS_H

/* Version 1 packs from the most significant bit down; native sketches and Redis from the least. */
typedef enum BkBitOrder
{
	BK_MSB_FIRST,
	BK_LSB_FIRST
} BkBitOrder;

typedef struct BkHllTally
{
	uint32 zeros;
	uint8 highest;
	double sum; /* of 2^-register, exactly as adding in index order gives it */
} BkHllTally;

static inline Size
bk_hll_packed_size(Size count, int width)
{
	return (count * width + 7) / 8;
}

/* Raises each register to its packed counterpart. `width` is at most 7. */
extern void bk_hll_raise_to_packed(uint8 *registers, uint32 count, const char *packed, int width,
								   BkBitOrder order);

extern void bk_hll_raise_to(uint8 *registers, uint32 count, const uint8 *others);

extern void bk_hll_pack(const uint8 *registers, uint32 count, char *packed, int width,
						BkBitOrder order);

extern BkHllTally bk_hll_tally(const uint8 *registers, uint32 count);

#endif
