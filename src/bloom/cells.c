/* Setting, counting down and combining the cells of Bloom filters. */
#include "prelude.h"

#include "bloom/cells.h"
#include "common/value.h"

/* A counter that reaches this has lost count, and stays there. */
#define STUCK 15

/* Keys added between checks for interrupts. */
#define STRETCH 65536

/* A block is prefetched this many keys before its turn. */
#define LOOKAHEAD 8
#define CACHE_LINE 64

#define REGION_BITS 8

/* One bit in each counter of a word. */
#define LOW_BITS UINT64CONST(0x1111111111111111)
#define HIGH_BITS (LOW_BITS << 3)

typedef enum Change
{
	SET_BIT,
	COUNT_UP,
	COUNT_DOWN,
	PREFETCH_COUNTER
} Change;

static pg_attribute_always_inline void
change_cell(Change change, uint8 *block, uint32 position)
{
	if (change == SET_BIT)
	{
		block[position / 8] |= 1 << (position % 8);
		return;
	}
	if (change == PREFETCH_COUNTER)
	{
		__builtin_prefetch(block + position / 2, 1);
		return;
	}

	uint32 count = bk_bloom_cell(BK_BLOOM_COUNTING, block, position);
	uint32 shift = position % 2 * 4;

	if (change == COUNT_UP)
		block[position / 2] += (count != STUCK) << shift;
	else /* A key that was never added may name one counter twice, and find it at zero. */
		block[position / 2] -= (count != STUCK && count != 0) << shift;
}

static pg_attribute_always_inline void
change_cells(Change change, uint8 *block, uint32 hashes, uint64 hash)
{
	for (; hashes >= BK_BLOOM_POSITIONS_PER_WORD; hashes -= BK_BLOOM_POSITIONS_PER_WORD)
	{
		uint64 positions = bk_bloom_next_positions(&hash);

#pragma GCC unroll 5
		for (uint32 i = 0; i < BK_BLOOM_POSITIONS_PER_WORD; i++)
			change_cell(change, block, bk_bloom_position(positions, i));
	}

	uint64 positions = bk_bloom_next_positions(&hash);

	for (uint32 i = 0; i < hashes; i++)
		change_cell(change, block, bk_bloom_position(positions, i));
}

static pg_attribute_always_inline uint8 *
block_for(const BkBloomShape *shape, uint8 *cells, uint64 first_block, uint64 hash)
{
	return cells +
		   (bk_bloom_block_of(shape, hash) - first_block) * BK_BLOOM_BLOCK_BYTES * shape->kind;
}

/* A key touches most cache lines of a block of bits, and few of a block of counters. */
static pg_attribute_always_inline void
prefetch_cells(Change change, uint8 *block, uint32 hashes, uint64 hash)
{
	if (change != SET_BIT)
	{
		change_cells(PREFETCH_COUNTER, block, hashes, hash);
		return;
	}
#pragma GCC unroll 8
	for (int at = CACHE_LINE / 2; at < BK_BLOOM_BLOCK_BYTES; at += CACHE_LINE)
		__builtin_prefetch(block + at, 1);
}

static pg_attribute_always_inline void
add_stretch(Change change, BkBloomShape shape, uint8 *cells, uint64 first_block,
			const uint64 *hashes, Size count)
{
	for (Size i = 0; i < count; i++)
	{
		uint64 coming = hashes[Min(i + LOOKAHEAD, count - 1)];

		prefetch_cells(change, block_for(&shape, cells, first_block, coming), shape.hashes, coming);
		change_cells(change, block_for(&shape, cells, first_block, hashes[i]), shape.hashes,
					 hashes[i]);
	}
}

void
bk_bloom_add_hashes(const BkBloomShape *shape, uint8 *cells, uint64 first_block,
					const uint64 *hashes, Size count)
{
	Assert(count == 0 || !bk_bloom_is_imported(shape));
	for (Size done = 0; done < count; done += STRETCH)
	{
		Size length = Min(STRETCH, count - done);

		CHECK_FOR_INTERRUPTS();
		if (shape->kind == BK_BLOOM_PLAIN)
			add_stretch(SET_BIT, *shape, cells, first_block, hashes + done, length);
		else
			add_stretch(COUNT_UP, *shape, cells, first_block, hashes + done, length);
	}
}

/* Blocks are in the order of their hashes, so the top bits of a hash name a region of the filter.
 */
void
bk_bloom_add_by_region(const BkBloomShape *shape, uint8 *cells, const uint64 *hashes, Size count,
					   MemoryContext memory)
{
	uint64 *grouped = MemoryContextAlloc(memory, count * sizeof(uint64));
	Size next[(1 << REGION_BITS) + 1] = {0};

	for (Size i = 0; i < count; i++)
		next[(hashes[i] >> (64 - REGION_BITS)) + 1]++;
	for (int region = 1; region < 1 << REGION_BITS; region++)
		next[region] += next[region - 1];
	for (Size i = 0; i < count; i++)
		grouped[next[hashes[i] >> (64 - REGION_BITS)]++] = hashes[i];
	bk_bloom_add_hashes(shape, cells, 0, grouped, count);
	pfree(grouped);
}

void
bk_bloom_remove_hashes(const BkBloomShape *shape, uint8 *cells, const uint64 *hashes, Size count)
{
	for (Size i = 0; i < count; i++)
	{
		uint8 *block = block_for(shape, cells, 0, hashes[i]);

		CHECK_FOR_INTERRUPTS();
		if (bk_bloom_block_has(BK_BLOOM_COUNTING, block, shape->hashes, hashes[i]))
			change_cells(COUNT_DOWN, block, shape->hashes, hashes[i]);
	}
}

void
bk_bloom_copy_cells(const BkBloomShape *shape, uint8 *to, const uint8 *from)
{
	bk_copy_bytes(to, from, bk_bloom_cell_bytes(shape));
}

/* Adds sixteen pairs of counters; a sum that carries out of its four bits becomes STUCK. */
static inline uint64
sum_counters(uint64 a, uint64 b)
{
	uint64 low_sums = (a & ~HIGH_BITS) + (b & ~HIGH_BITS);
	uint64 carries = ((a & b) | ((a | b) & low_sums)) & HIGH_BITS;

	return (low_sums ^ ((a ^ b) & HIGH_BITS)) | (carries >> 3) * STUCK;
}

/* The local copy tells the compiler that nothing overlaps, so that it uses vectors. */
static pg_attribute_always_inline void
merge_block(BkBloomMerge merge, uint8 *result, const uint8 *a, const uint8 *b)
{
	uint64 words[BK_BLOOM_BLOCK_BYTES / sizeof(uint64)];

	for (Size i = 0; i < lengthof(words); i++)
	{
		uint64 x = bk_load64(a + i * sizeof(uint64));
		uint64 y = bk_load64(b + i * sizeof(uint64));

		words[i] = merge == BK_BLOOM_UNITE       ? x | y
				   : merge == BK_BLOOM_INTERSECT ? x & y
												 : sum_counters(x, y);
	}
	memcpy(result, words, sizeof(words));
}

void
bk_bloom_merge(BkBloomMerge merge, uint8 *result, const uint8 *a, const uint8 *b, Size bytes)
{
	Size at = 0;

	for (; at + BK_BLOOM_BLOCK_BYTES <= bytes; at += BK_BLOOM_BLOCK_BYTES)
	{
		CHECK_FOR_INTERRUPTS();
		if (merge == BK_BLOOM_UNITE)
			merge_block(BK_BLOOM_UNITE, result + at, a + at, b + at);
		else if (merge == BK_BLOOM_INTERSECT)
			merge_block(BK_BLOOM_INTERSECT, result + at, a + at, b + at);
		else
			merge_block(BK_BLOOM_SUM, result + at, a + at, b + at);
	}

	/* Only an imported filter, which has no counters, can end in a shorter piece. */
	Assert(at == bytes || merge != BK_BLOOM_SUM);
	for (; at < bytes; at++)
		result[at] = merge == BK_BLOOM_UNITE ? a[at] | b[at] : a[at] & b[at];
}

void
bk_bloom_counters_to_bits(uint8 *bits, const uint8 *counters, uint64 blocks)
{
	for (uint64 block = 0; block < blocks; block++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < BK_BLOOM_BLOCK_BYTES; i++, counters += sizeof(uint32))
		{
			uint32 word = bk_load32(counters);

			/* Leave one bit for each of eight counters, then close the gaps. */
			word = (word | word >> 1 | word >> 2 | word >> 3) & (uint32) LOW_BITS;
			word = (word | word >> 3) & 0x03030303;
			word = (word | word >> 6) & 0x000F000F;
			*bits++ = (uint8) (word | word >> 12);
		}
	}
}
