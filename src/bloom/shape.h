/* The header that every Bloom filter starts with, and how a filter is sized. */
#ifndef BITKIT_BLOOM_SHAPE_H
#define BITKIT_BLOOM_SHAPE_H

#include "common/keys.h"

/* All of a key's cells lie in one block. A cell is a bit, or a counter in a counting filter. */
#define BK_BLOOM_BLOCK_CELLS 4096
#define BK_BLOOM_BLOCK_BYTES (BK_BLOOM_BLOCK_CELLS / 8)

/* Parquet's blocks have one bit of a key in each of eight words. Guava's "blocks" are its words. */
#define BK_PARQUET_HASHES 8
#define BK_PARQUET_BLOCK_BYTES 32
#define BK_GUAVA_BLOCK_BYTES 8

#define BK_BLOOM_VERSION 1
#define BK_BLOOM_MAX_HASHES 64
#define BK_BLOOM_MAX_CAPACITY 1e15
#define BK_BLOOM_MAX_BLOCKS PG_UINT32_MAX
#define BK_BLOOM_DEFAULT_ERROR 0.01

/* Stored in values, as the bits in a cell. */
typedef enum BkBloomKind
{
	BK_BLOOM_PLAIN = 1,
	BK_BLOOM_COUNTING = 4
} BkBloomKind;

/*
 * Stored in values: how keys are hashed and placed. All but the first are for imported filters, and
 * each of those has a twin that hashes integers as four bytes instead of eight.
 */
typedef enum BkBloomHash
{
	BK_BLOOM_NATIVE = BK_HASH_XXH3,
	BK_BLOOM_PARQUET = 3,
	BK_BLOOM_PARQUET_INT32 = 4,
	BK_BLOOM_GUAVA = 5, /* its strategy MURMUR128_MITZ_64 */
	BK_BLOOM_GUAVA_INT32 = 6,
	BK_BLOOM_OLD_GUAVA = 7, /* MURMUR128_MITZ_32 */
	BK_BLOOM_OLD_GUAVA_INT32 = 8
} BkBloomHash;

/* Stored as it stands; docs/reference/bloom-format.md describes it. */
typedef struct BkBloomShape
{
	uint8 version;
	uint8 kind;
	uint8 hash;
	uint8 key_type;
	uint32 hashes;
	uint64 blocks;
	/* What the filter was sized for, or zeros if it was imported. Combining ignores both. */
	int64 capacity;
	double error;
} BkBloomShape;

#define BK_BLOOM_HEADER_BYTES ((Size) 32)

static inline bool
bk_bloom_is_imported(const BkBloomShape *shape)
{
	return shape->hash != BK_BLOOM_NATIVE;
}

static inline bool
bk_bloom_is_parquet(const BkBloomShape *shape)
{
	return shape->hash == BK_BLOOM_PARQUET || shape->hash == BK_BLOOM_PARQUET_INT32;
}

static inline bool
bk_bloom_is_old_guava(const BkBloomShape *shape)
{
	return shape->hash == BK_BLOOM_OLD_GUAVA || shape->hash == BK_BLOOM_OLD_GUAVA_INT32;
}

static inline bool
bk_bloom_has_int32_keys(const BkBloomShape *shape)
{
	return shape->hash == BK_BLOOM_PARQUET_INT32 || shape->hash == BK_BLOOM_GUAVA_INT32 ||
		   shape->hash == BK_BLOOM_OLD_GUAVA_INT32;
}

static inline Size
bk_bloom_block_bytes(const BkBloomShape *shape)
{
	if (unlikely(bk_bloom_is_imported(shape)))
		return bk_bloom_is_parquet(shape) ? BK_PARQUET_BLOCK_BYTES : BK_GUAVA_BLOCK_BYTES;
	return (Size) BK_BLOOM_BLOCK_BYTES * shape->kind;
}

static inline uint64
bk_bloom_cell_bytes(const BkBloomShape *shape)
{
	return shape->blocks * bk_bloom_block_bytes(shape);
}

/* The number of cells, which are bits unless the filter counts. */
static inline uint64
bk_bloom_bits(const BkBloomShape *shape)
{
	return bk_bloom_cell_bytes(shape) * 8 / shape->kind;
}

static inline uint64
bk_bloom_value_bytes(const BkBloomShape *shape)
{
	return BK_BLOOM_HEADER_BYTES + bk_bloom_cell_bytes(shape);
}

extern const char *bk_bloom_type_name(BkBloomKind kind);

/* "bitkit", or the format that the filter was imported from. */
extern const char *bk_bloom_maker(const BkBloomShape *shape);

/* The shape of an empty filter, which may be too large for a value. Checks both numbers. */
extern BkBloomShape bk_bloom_shape(BkBloomKind kind, double capacity, double error);

/* The size of an unblocked filter: ceil(-n ln p / ln^2 2) bits, ceil(bits/n ln 2) hashes. */
extern void bk_bloom_textbook(const BkBloomShape *shape, int64 *bits, int32 *hashes);

/* A sentence on what is wrong with a header from outside, or NULL. */
extern const char *bk_bloom_shape_fault(const BkBloomShape *shape, BkBloomKind kind);

/* The keys that values of a base type make, or BK_KEY_NONE if a filter cannot take them. */
extern BkKeyType bk_bloom_key_type_of(Oid type);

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

/* The same, except that a filter without keys goes with any key type. */
extern bool bk_bloom_can_combine(const BkBloomShape *a, const BkBloomShape *b);

/* The header of two filters combined. Raises 22000, naming `verb`, if their shapes differ. */
extern BkBloomShape bk_bloom_common_shape(const BkBloomShape *a, const BkBloomShape *b,
										  const char *verb);

#endif
