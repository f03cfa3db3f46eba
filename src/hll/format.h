/* The stored forms of a sketch, version 1 and native, as docs/reference/hll-format.md describes
 * them. */
#ifndef BITKIT_HLL_FORMAT_H
#define BITKIT_HLL_FORMAT_H

#include "port/pg_bswap.h"

#include "hll/registers.h"
#include "hll/sketch.h"

#define BK_HLL_V1_HEADER 3
#define BK_HLL_NATIVE_HEADER 4
#define BK_HLL_MAX_HEADER BK_HLL_NATIVE_HEADER

typedef struct BkHllHeader
{
	BkHllShape shape;
	BkHllType type;
	Size size;    /* of the header itself */
	uint32 count; /* of the hashes, sparse words or registers in the body */
} BkHllHeader;

/*
 * Reads the header of a value of `size` bytes, of which `data` need hold only the first
 * BK_HLL_MAX_HEADER, and checks the size against it. That makes the body safe to read.
 *
 * This and bk_hll_validate() raise an error, or save it in `escontext` and return false.
 */
extern bool bk_hll_parse_header(const char *data, Size size, BkHllHeader *header, Node *escontext);

/* The same for a whole value from outside, whose body is checked too. */
extern bool bk_hll_validate(const char *data, Size size, BkHllHeader *header, Node *escontext);

extern void bk_hll_merge_stored(BkHll *target, const BkHllHeader *header, const char *data);

/* `max_sparse` is the most registers that version 1 writes as SPARSE, or -1 for what is smaller. */
extern Size bk_hll_stored_size(const BkHll *sketch, int max_sparse);
extern void bk_hll_write(const BkHll *sketch, int max_sparse, char *data);

/*
 * The union of an EXPLICIT value and `count` ascending hashes in its byte order, straight from
 * stored form to stored form. NULL if that might not stay exact.
 */
extern bytea *bk_hll_unite_explicit(const BkHllHeader *header, const char *data, const char *hashes,
									uint32 count);

/* What the two versions lay out differently. */

/* Turns a hash into its stored byte order, or back. */
static inline uint64
bk_hll_swap_hash(const BkHllShape *shape, uint64 hash)
{
	return bk_hll_is_native(shape) ? hash : pg_bswap64(hash);
}

static inline int64
bk_hll_stored_hash(const BkHllShape *shape, const char *body, uint32 i)
{
	return bk_hll_swap_hash(shape, bk_load64(body + i * sizeof(uint64)));
}

static inline BkBitOrder
bk_hll_bit_order(const BkHllShape *shape)
{
	return bk_hll_is_native(shape) ? BK_LSB_FIRST : BK_MSB_FIRST;
}

/* A sparse word is a register's index above its rank. */
static inline int
bk_hll_sparse_word_bits(const BkHllShape *shape)
{
	return bk_hll_is_native(shape) ? 24 : shape->log2m + shape->regwidth;
}

/* Whether `filled` sparse words take fewer bits than all the registers. */
static inline bool
bk_hll_sparse_is_smaller(const BkHllShape *shape, uint32 filled)
{
	return filled * bk_hll_sparse_word_bits(shape) < bk_hll_register_count(shape) * shape->regwidth;
}

#endif
