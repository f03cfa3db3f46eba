/* Where a key's cells lie in a native filter, and the work on them. Cells have no alignment. */
#ifndef BITKIT_BLOOM_CELLS_H
#define BITKIT_BLOOM_CELLS_H

#include "bloom/shape.h"

#define BK_BLOOM_POSITION_BITS 12
#define BK_BLOOM_POSITIONS_PER_WORD 5

/* floor(hash * blocks / 2^64), which keeps the order of hashes. `blocks` fits in 32 bits. */
static inline uint64
bk_bloom_block_of(const BkBloomShape *shape, uint64 hash)
{
	return ((hash >> 32) * shape->blocks + ((uint32) hash * shape->blocks >> 32)) >> 32;
}

/*
 * The next five positions in a block, from SplitMix64 seeded with the key's hash. Double hashing
 * would be cheaper, but it has only 2^23 patterns in a block, and too many keys would share one.
 */
static inline uint64
bk_bloom_next_positions(uint64 *state)
{
	uint64 word = *state += UINT64CONST(0x9E3779B97F4A7C15);

	word = (word ^ (word >> 30)) * UINT64CONST(0xBF58476D1CE4E5B9);
	word = (word ^ (word >> 27)) * UINT64CONST(0x94D049BB133111EB);
	return word ^ (word >> 31);
}

static inline uint32
bk_bloom_position(uint64 positions, uint32 index)
{
	return (positions >> (index * BK_BLOOM_POSITION_BITS)) % BK_BLOOM_BLOCK_CELLS;
}

/* A constant `kind` leaves no branch. */
static inline uint32
bk_bloom_cell(BkBloomKind kind, const uint8 *block, uint32 position)
{
	return kind == BK_BLOOM_PLAIN ? (block[position / 8] >> (position % 8)) & 1
								  : (block[position / 2] >> (position % 2 * 4)) & 15;
}

static pg_attribute_always_inline bool
bk_bloom_block_has(BkBloomKind kind, const uint8 *block, uint32 hashes, uint64 hash)
{
	bool all_set = true;
	uint32 done = 0;

	/* Ten cells are read before the first branch on them, so that their cache misses overlap. */
	for (; done + BK_BLOOM_POSITIONS_PER_WORD <= hashes; done += BK_BLOOM_POSITIONS_PER_WORD)
	{
		uint64 positions = bk_bloom_next_positions(&hash);

#pragma GCC unroll 5
		for (uint32 i = 0; i < BK_BLOOM_POSITIONS_PER_WORD; i++)
			all_set &= bk_bloom_cell(kind, block, bk_bloom_position(positions, i)) != 0;
		if (done > 0 && !all_set)
			return false;
	}

	uint64 positions = bk_bloom_next_positions(&hash);

	for (uint32 i = 0; i < hashes - done; i++)
		all_set &= bk_bloom_cell(kind, block, bk_bloom_position(positions, i)) != 0;
	return all_set;
}

/* Adds keys to `cells`, which start at block `first_block` and must hold the blocks of them all. */
extern void bk_bloom_add_hashes(const BkBloomShape *shape, uint8 *cells, uint64 first_block,
								const uint64 *hashes, Size count);

/*
 * The same for all the cells of a large filter and very many keys, which it first groups by where
 * they fall. That takes as much room again as the hashes do, from `memory`.
 */
extern void bk_bloom_add_by_region(const BkBloomShape *shape, uint8 *cells, const uint64 *hashes,
								   Size count, MemoryContext memory);

/* Takes keys out of a counting filter. Those that test absent change nothing. */
extern void bk_bloom_remove_hashes(const BkBloomShape *shape, uint8 *cells, const uint64 *hashes,
								   Size count);

/* Copies all of a filter's cells. NULL stands for zeros. */
extern void bk_bloom_copy_cells(const BkBloomShape *shape, uint8 *to, const uint8 *from);

typedef enum BkBloomMerge
{
	BK_BLOOM_UNITE,
	BK_BLOOM_INTERSECT,
	BK_BLOOM_SUM /* of counters */
} BkBloomMerge;

static inline const char *
bk_bloom_merge_verb(BkBloomMerge merge)
{
	return merge == BK_BLOOM_INTERSECT ? "intersect" : "unite";
}

/* `result` may be `a`. */
extern void bk_bloom_merge(BkBloomMerge merge, uint8 *result, const uint8 *a, const uint8 *b,
						   Size bytes);

/* Sets a bit for each counter that is not zero. */
extern void bk_bloom_counters_to_bits(uint8 *bits, const uint8 *counters, uint64 blocks);

#endif
