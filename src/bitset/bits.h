/* Loops over plain bits: position p is bit p % 8, counted from the lowest, of byte p / 8. */
#ifndef BITKIT_BITSET_BITS_H
#define BITKIT_BITSET_BITS_H

#include "port/pg_bitutils.h"

/* Borrowed bytes, with no alignment. */
typedef struct BkBits
{
	const uint8 *bytes;
	Size size;
} BkBits;

typedef enum BkBitOp
{
	BK_BIT_AND,
	BK_BIT_OR,
	BK_BIT_XOR,
	BK_BIT_ANDNOT
} BkBitOp;

#define BK_NO_POSITION ((int64) - 1)

/* Whether the result can have members that the left operand lacks. */
static inline bool
bk_bit_op_grows(BkBitOp op)
{
	return op == BK_BIT_OR || op == BK_BIT_XOR;
}

static inline int64
bk_bits_end(BkBits bits)
{
	return (int64) bits.size * 8;
}

/* The highest set position of trimmed bits, or BK_NO_POSITION. */
static inline int64
bk_bits_last(BkBits bits)
{
	if (bits.size == 0)
		return BK_NO_POSITION;
	return bk_bits_end(bits) - 8 + pg_leftmost_one_pos32(bits.bytes[bits.size - 1]);
}

/* `into` may be `a` or `b`. */
extern void bk_bits_combine(uint8 *into, BkBitOp op, const uint8 *a, const uint8 *b, Size size);

/* Applies `op` to the positions [start, end) and a run of ones. start < end. */
extern void bk_bits_combine_range(uint8 *bytes, BkBitOp op, int64 start, int64 end);

extern bool bk_bits_overlap(const uint8 *a, const uint8 *b, Size size);
extern bool bk_bits_within(const uint8 *part, const uint8 *whole, Size size);

extern int64 bk_bits_count(BkBits bits);
extern int64 bk_bits_count_common(const uint8 *a, const uint8 *b, Size size);

/* The first position at or after `from` that holds `value`, or BK_NO_POSITION. */
extern int64 bk_bits_next(BkBits bits, int64 from, bool value);

/* The last position at or before `from`, which lies inside, that is clear, or BK_NO_POSITION. */
extern int64 bk_bits_previous_clear(BkBits bits, int64 from);

extern int64 bk_bits_longest_run(BkBits bits);

/* Writes the set positions in order, up to `limit` of them, and returns how many. */
extern int64 bk_bits_list(BkBits bits, int64 *positions, int64 limit);

/* The same bits without their trailing zero bytes. */
extern BkBits bk_bits_trim(BkBits bits);

/* Orders trimmed bits as the arrays of their set positions would be ordered. */
extern int bk_bits_compare(BkBits a, BkBits b);

/* Copies, reversing each byte: Redis and bit varying count from a byte's highest bit. */
extern void bk_bits_mirror(uint8 *into, BkBits bits);

#endif
