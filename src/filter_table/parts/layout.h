/* Which rows of a filter table hold which keys. docs/reference/bloom-format.md describes their
 * bytes. */
#ifndef BITKIT_FILTER_TABLE_PARTS_LAYOUT_H
#define BITKIT_FILTER_TABLE_PARTS_LAYOUT_H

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

/* Records that put the filter in doubt lie next to the header, where every probe passes. */
#define BK_TROUBLE_PART (-2)
#define BK_RECORD_PART (-3)

/* The parts of level 0 hold bits. Three blocks stay under the TOAST threshold; five rows fill a
 * page. */
#define BK_PART_BLOCKS 3
#define BK_PART_BYTES ((Size) BK_PART_BLOCKS * BK_BLOOM_BLOCK_BYTES)

/* A list of hashes is shorter than a row of bits. */
#define BK_MOST_LISTED (BK_PART_BYTES / sizeof(uint64) - 1)

/*
 * A loose row holds the hash of one key that is not yet in a part. Its part number, called its
 * bucket, comes from the top bits of the hash, so that it does not depend on the filter's shape.
 */
#define BK_BUCKET_BITS 30
#define BK_FIRST_BUCKET PG_INT32_MIN
#define BK_LAST_BUCKET (BK_FIRST_BUCKET + ((1 << BK_BUCKET_BITS) - 1))

/* A level divides the hashes into equal ranges. Each of its parts lies within one part of the level
 * before. */
typedef struct BkLevel
{
	int number;
	int32 first_part;
	int32 last_part;
	uint64 ranges;
	int ranges_per_part;

	/* Above level 0, a part holds up to `most_prints` fingerprints of `print_bits` bits. */
	int print_bits;
	int most_prints;
} BkLevel;

extern BkLevel bk_first_level(const BkBloomShape *shape);

/* False if the part numbers would run out. */
extern bool bk_next_level(const BkBloomShape *shape, const BkLevel *level, BkLevel *next);

static inline int32
bk_bucket_of(uint64 hash)
{
	return BK_FIRST_BUCKET + (int32) (hash >> (64 - BK_BUCKET_BITS));
}

static inline int32
bk_part_of(const BkLevel *level, uint64 hash)
{
	uint32 range = (uint32) (((uint128) hash * level->ranges) >> 64);

	return level->first_part + (int32) (level->number == 0 ? range / BK_PART_BLOCKS : range);
}

/* Where the hash lies within its part. */
static inline uint64
bk_print_of(const BkLevel *level, uint64 hash)
{
	return hash * level->ranges >> (64 - level->print_bits);
}

/* The bucket in which a part's hashes begin. They end in the first bucket of the next part. */
static inline int32
bk_first_bucket_of_part(const BkLevel *level, int32 part)
{
	uint64 offset =
		((uint64) (part - level->first_part) * level->ranges_per_part << BK_BUCKET_BITS) /
		level->ranges;

	return BK_FIRST_BUCKET + (int32) Min(offset, (1 << BK_BUCKET_BITS) - 1);
}

static inline int32
bk_first_part_of_bucket(const BkLevel *level, int32 bucket)
{
	return bk_part_of(level, (uint64) (bucket - BK_FIRST_BUCKET) << (64 - BK_BUCKET_BITS));
}

/* How many hashes at the start of a sorted array lie in the same part as the first. */
static inline Size
bk_part_run(const BkLevel *level, const uint64 *hashes, Size count)
{
	Size run = 1;

	while (run < count && bk_part_of(level, hashes[run]) == bk_part_of(level, hashes[0]))
		run++;
	return run;
}

/* The hashes all lie in one part of level 0, whose bits these are. */
static inline void
bk_part_add(const BkBloomShape *shape, uint8 *bits, const uint64 *hashes, Size count)
{
	if (count > 0)
		bk_bloom_add_hashes(shape, bits,
							bk_bloom_block_of(shape, hashes[0]) / BK_PART_BLOCKS * BK_PART_BLOCKS,
							hashes, count);
}

/* The last part of level 0 may have fewer blocks than the others. */
static inline uint64
bk_blocks_in_part(const BkBloomShape *shape, int32 part)
{
	return Min(BK_PART_BLOCKS, shape->blocks - (uint64) part * BK_PART_BLOCKS);
}

/* What a row of a part holds. Its bytes have no alignment. */
typedef enum BkRowKind
{
	BK_ROW_DAMAGED,
	BK_ROW_BITS,
	BK_ROW_HASHES,
	BK_ROW_MARK, /* nothing but `overflows` */
	BK_ROW_PRINTS
} BkRowKind;

typedef struct BkRow
{
	BkRowKind kind;
	const uint8 *data;
	Size size;
	int count;      /* of hashes or fingerprints */
	bool overflows; /* some of the part's keys are in the next level */
} BkRow;

extern BkRow bk_parse_row(const BkLevel *level, const uint8 *data, Size size);

/* Sets found[i] where the row may hold hashes[i]. They all lie in its part. */
extern void bk_probe_row(const BkBloomShape *shape, const BkLevel *level, const BkRow *row,
						 const uint64 *hashes, Size count, bool *found);

#endif
