/*
 * The stored form of a bitset: a version byte, the number of members as a u32, and the bits up to
 * the last byte that is not zero. Equal sets therefore have equal bytes.
 */
#ifndef BITKIT_BITSET_FORMAT_H
#define BITKIT_BITSET_FORMAT_H

#include "bitset/bits.h"
#include "common/value.h"

#define BK_BITSET_VERSION 1
#define BK_BITSET_COUNT_OFFSET 1
#define BK_BITSET_HEADER_BYTES 5

#define BK_BITSET_MAX_BYTES (BK_MAX_VALUE_BYTES - BK_BITSET_HEADER_BYTES)
#define BK_BITSET_MAX_POSITION ((int64) BK_BITSET_MAX_BYTES * 8 - 1)

/*
 * Whether a bitset can hold this position. Raises 22003 for a negative one and 54000 for one past
 * the size limit, or saves the error in `escontext`.
 */
extern bool bk_bitset_check_storable(int64 position, Node *escontext);

/* The size of the varlena that holds these trimmed bits. */
static inline Size
bk_bitset_flat_size(BkBits bits)
{
	return VARHDRSZ + BK_BITSET_HEADER_BYTES + bits.size;
}

extern void bk_bitset_flatten_into(BkBits bits, void *value);
extern bytea *bk_bitset_flatten(BkBits bits);

/*
 * The stored form of bytes from outside, which may end in zeros. A fault is `sqlstate`; returns
 * NULL if it was saved in `escontext`.
 */
extern bytea *bk_bitset_validate(const char *data, Size size, int sqlstate, Node *escontext);

#endif
