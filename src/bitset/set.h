/* A bitset in memory, which grows to its highest member. */
#ifndef BITKIT_BITSET_SET_H
#define BITKIT_BITSET_SET_H

#include "bitset/bits.h"

typedef struct BkBitset
{
	MemoryContext memory;
	uint8 *bytes;  /* NULL until something is stored */
	Size size;     /* up to the last byte that is not zero */
	Size capacity; /* the bytes from `size` to here are zero */
} BkBitset;

#define BK_EMPTY_BITSET ((BkBitset){.memory = CurrentMemoryContext})

static inline BkBits
bk_bitset_bits(const BkBitset *set)
{
	return (BkBits){set->bytes, set->size};
}

/* Makes room for a position, or raises the error of bk_bitset_check_storable(). */
extern void bk_bitset_reserve(BkBitset *set, int64 position);

static inline void
bk_bitset_add(BkBitset *set, int64 position)
{
	/* A negative position wraps past any capacity. */
	Size byte = (uint64) position / 8;

	if (unlikely(byte >= set->capacity))
		bk_bitset_reserve(set, position);
	set->bytes[byte] |= 1 << (uint64) position % 8;
	set->size = Max(set->size, byte + 1);
}

/* Refuses a position that cannot be stored before it adds any. */
extern void bk_bitset_add_many(BkBitset *set, const int64 *positions, int64 count);

/*
 * Gives an empty set `size` bytes for the caller to write, all of them, before it calls
 * bk_bitset_trim().
 */
extern uint8 *bk_bitset_allocate(BkBitset *set, Size size);
extern void bk_bitset_trim(BkBitset *set);

/* These make an empty set a copy of `bits`, or `a op b`. */
extern void bk_bitset_copy(BkBitset *set, BkBits bits);
extern void bk_bitset_assign(BkBitset *set, BkBitOp op, BkBits a, BkBits b);

/* Makes a set `set op other`. */
extern void bk_bitset_update(BkBitset *set, BkBitOp op, BkBits other);

/* The same with the positions [start, end) as the other set. 0 <= start < end; `op` is not AND. */
extern void bk_bitset_update_range(BkBitset *set, BkBitOp op, int64 start, int64 end);

#endif
