/* Which rows of a filter table hold which keys. docs/bloom-format.md describes their bytes. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_LAYOUT_H
#define BITKIT_MAINTAIN_FILTER_TABLE_LAYOUT_H

#include "bloom/cells.h"

typedef enum BkTableColumn
{
	BK_COLUMN_PART = 1,
	BK_COLUMN_ROW_ID, /* "tag" in SQL: a random number that tells apart the rows of a part */
	BK_COLUMN_DATA,
	BK_COLUMN_COUNT = BK_COLUMN_DATA
} BkTableColumn;

/* The rows with this part number hold a BkBloomShape. */
#define BK_HEADER_PART (-1)

/* Parts from 0 up hold bits. Three blocks stay under the TOAST threshold; five rows fill a page. */
#define BK_PART_BLOCKS 3
#define BK_PART_BYTES ((Size) BK_PART_BLOCKS * BK_BLOOM_BLOCK_BYTES)

/*
 * A loose row holds the hash of one key that is not yet in the bits. Its part number, called its
 * bucket, comes from the top bits of the hash, so that it does not depend on the filter's shape.
 */
#define BK_BUCKET_BITS 30
#define BK_FIRST_BUCKET PG_INT32_MIN
#define BK_LAST_BUCKET (BK_FIRST_BUCKET + ((1 << BK_BUCKET_BITS) - 1))

static inline int32
bk_bucket_of(uint64 hash)
{
	return BK_FIRST_BUCKET + (int32) (hash >> (64 - BK_BUCKET_BITS));
}

static inline int32
bk_part_of(const BkBloomShape *shape, uint64 hash)
{
	return (int32) (bk_bloom_block_of(shape, hash) / BK_PART_BLOCKS);
}

static inline int32
bk_part_count(const BkBloomShape *shape)
{
	return bk_part_of(shape, PG_UINT64_MAX) + 1;
}

/*
 * The bucket in which a part's hashes begin. They end in the first bucket of the next part, which
 * the two may share.
 */
static inline int32
bk_first_bucket_of_part(const BkBloomShape *shape, int32 part)
{
	uint64 offset = ((uint64) part * BK_PART_BLOCKS << BK_BUCKET_BITS) / shape->blocks;

	return BK_FIRST_BUCKET + (int32) Min(offset, (1 << BK_BUCKET_BITS) - 1);
}

static inline int32
bk_first_part_of_bucket(const BkBloomShape *shape, int32 bucket)
{
	return bk_part_of(shape, (uint64) (bucket - BK_FIRST_BUCKET) << (64 - BK_BUCKET_BITS));
}

/* How many hashes at the start of a sorted array lie in the same part as the first. */
static inline Size
bk_part_run(const BkBloomShape *shape, const uint64 *hashes, Size count)
{
	Size run = 1;

	while (run < count && bk_part_of(shape, hashes[run]) == bk_part_of(shape, hashes[0]))
		run++;
	return run;
}

/* `bits` are those of the part in which the hash lies. */
static inline bool
bk_part_has(const BkBloomShape *shape, const uint8 *bits, uint64 hash)
{
	Size offset = bk_bloom_block_of(shape, hash) % BK_PART_BLOCKS * BK_BLOOM_BLOCK_BYTES;

	return bk_bloom_block_has(BK_BLOOM_PLAIN, bits + offset, shape->hashes, hash);
}

/* The hashes all lie in one part, whose bits these are. */
static inline void
bk_part_add(const BkBloomShape *shape, uint8 *bits, const uint64 *hashes, Size count)
{
	if (count > 0)
		bk_bloom_add_hashes(shape, bits, (uint64) bk_part_of(shape, hashes[0]) * BK_PART_BLOCKS,
							hashes, count);
}

#endif
