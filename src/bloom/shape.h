/* The header that every Bloom filter starts with, and how a filter is sized. */
#ifndef BITKIT_BLOOM_SHAPE_H
#define BITKIT_BLOOM_SHAPE_H

#include "common/keys.h"

/* All of a key's cells lie in one block. A cell is a bit, or a counter in a counting filter. */
#define BK_BLOOM_BLOCK_CELLS 4096
#define BK_BLOOM_BLOCK_BYTES (BK_BLOOM_BLOCK_CELLS / 8)

#define BK_BLOOM_MAX_BLOCKS PG_UINT32_MAX
#define BK_BLOOM_DEFAULT_ERROR 0.01

/* Stored in values, as the bits in a cell. */
typedef enum BkBloomKind
{
	BK_BLOOM_PLAIN = 1,
	BK_BLOOM_COUNTING = 4
} BkBloomKind;

/* Stored as it stands; docs/bloom-format.md describes it. */
typedef struct BkBloomShape
{
	uint8 version;
	uint8 kind;
	uint8 hash;
	uint8 key_type;
	uint32 hashes;
	uint64 blocks;
	/* What the filter was sized for. Neither has a say in which filters can be combined. */
	int64 capacity;
	double error;
} BkBloomShape;

#define BK_BLOOM_HEADER_BYTES ((Size) 32)

static inline Size
bk_bloom_block_bytes(const BkBloomShape *shape)
{
	return (Size) BK_BLOOM_BLOCK_BYTES * shape->kind;
}

static inline uint64
bk_bloom_cell_bytes(const BkBloomShape *shape)
{
	return shape->blocks * bk_bloom_block_bytes(shape);
}

static inline uint64
bk_bloom_value_bytes(const BkBloomShape *shape)
{
	return BK_BLOOM_HEADER_BYTES + bk_bloom_cell_bytes(shape);
}

extern const char *bk_bloom_type_name(BkBloomKind kind);

/* The shape of an empty filter, which may be too large for a value. Checks both numbers. */
extern BkBloomShape bk_bloom_shape(BkBloomKind kind, double capacity, double error);

/* The size of a filter without blocks: ceil(-n ln p / ln^2 2) bits, and ceil(bits/n ln 2) hashes.
 */
extern void bk_bloom_textbook(const BkBloomShape *shape, int64 *bits, int32 *hashes);

/* A sentence on what is wrong with a header from outside, or NULL. */
extern const char *bk_bloom_shape_fault(const BkBloomShape *shape, BkBloomKind kind);

typedef enum BkBloomKeyUse
{
	BK_BLOOM_PROBE,
	BK_BLOOM_ADD,
	BK_BLOOM_REMOVE
} BkBloomKeyUse;

extern void bk_bloom_refuse_key(BkKeyType held, BkKeyType given, BkBloomKeyUse use);

static inline void
bk_bloom_check_key(BkKeyType held, BkKeyType given, BkBloomKeyUse use)
{
	if (unlikely(held != given && held != BK_KEY_NONE))
		bk_bloom_refuse_key(held, given, use);
}

extern bool bk_bloom_same_shape(const BkBloomShape *a, const BkBloomShape *b);

/* The header of two filters combined. Raises 22000, naming `verb`, if their shapes differ. */
extern BkBloomShape bk_bloom_common_shape(const BkBloomShape *a, const BkBloomShape *b,
										  const char *verb);

#endif
