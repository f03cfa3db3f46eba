/*
 * Loops over plain strings of bits, in the best instructions that the processor has.
 *
 * A string has no alignment, and its length is counted in lines of 64 bytes. Bit i of byte j
 * stands for position 8j + i. A slice may hold rubbish after its last position; a mask never does.
 */
#ifndef BITKIT_BSI_CORE_BITS_H
#define BITKIT_BSI_CORE_BITS_H

#include "roaring/core/chunk.h"

#define BK_LINE_BYTES 64
#define BK_LINE_BITS 512
#define BK_LINE_WORDS 8
#define BK_CHUNK_LINES (BK_CHUNK_SPAN / BK_LINE_BITS)

/* Room for the longest string, and for the line after it, which `deposit` may read. */
typedef struct BkBitString
{
	uint64_t words[BK_BITSET_WORDS + BK_LINE_WORDS];
} pg_attribute_aligned(BK_LINE_BYTES) BkBitString;

typedef struct BkBitKernels
{
	/* `out` may be one of the inputs. */
	void (*combine)(BkSetOp op, const void *a, const void *b, void *out, int lines);

	/* One step of a ripple-carry adder. With `subtract`, it adds the complement of `b`. */
	void (*add)(const void *a, const void *b, bool subtract, void *carry, void *sum, int lines);

	uint32 (*count_common)(const void *a, const void *b, int lines);
	uint32 (*count_runs)(const void *mask, int lines);

	/* Packs the bits that stand at the mask's positions, and returns how many. */
	uint32 (*extract)(const void *bits, const void *mask, void *out, int lines);

	/* The reverse: deals the first bits out to the mask's positions, and clears the others. */
	void (*deposit)(const void *bits, const void *mask, void *out, int lines);
} BkBitKernels;

/* In the order in which processors gained them. */
typedef enum BkInstructions
{
	BK_INSTRUCTIONS_PORTABLE,
	BK_INSTRUCTIONS_AVX2,
	BK_INSTRUCTIONS_BMI2, /* as a limit, it selects pext and pdep even where they are slow */
	BK_INSTRUCTIONS_AVX512
} BkInstructions;

extern BkBitKernels bk_kernels;

/* Fills bk_kernels with the best that the processor can run, and no better than `limit`. */
extern void bk_choose_kernels(BkInstructions limit);

/* Code may compare a string's address with these two to skip work. */
extern const BkBitString bk_no_bits;
extern const BkBitString bk_all_bits;

static inline const void *
bk_constant_bits(int bit)
{
	static const BkBitString *const strings[] = {&bk_no_bits, &bk_all_bits};

	return strings[bit];
}

static inline int
bk_lines(uint32 positions)
{
	return (int) ((positions + BK_LINE_BITS - 1) / BK_LINE_BITS);
}

static inline Size
bk_string_bytes(uint32 positions)
{
	return (positions + 7) / 8;
}

static inline bool
bk_bit_at(const void *bits, uint32 position)
{
	return ((const uint8 *) bits)[position / 8] >> position % 8 & 1;
}

static inline uint32
bk_count_mask(const void *mask, int lines)
{
	return bk_kernels.count_common(mask, mask, lines);
}

/* Clears the bits from `position` to the end of its line, unless it starts one. */
static inline void
bk_clear_rest_of_line(uint64_t *words, uint32 position)
{
	if (position % BK_LINE_BITS == 0)
		return;
	words[position / 64] &= (UINT64CONST(1) << position % 64) - 1;
	for (uint32 word = position / 64 + 1; word % BK_LINE_WORDS != 0; word++)
		words[word] = 0;
}

/* Whether two slices agree on their first positions. */
static inline bool
bk_same_bits(const void *a, const void *b, uint32 positions)
{
	const uint8 *left = a;
	const uint8 *right = b;
	uint32 whole = positions / 8;

	return a == b || (memcmp(a, b, whole) == 0 &&
					  (positions % 8 == 0 ||
					   ((left[whole] ^ right[whole]) & ((1 << positions % 8) - 1)) == 0));
}

#endif
