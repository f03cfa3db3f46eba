/* Sums and histograms. They only count bits, and build no set. */
#include "prelude.h"

#include "bsi/core/figures.h"
#include "bsi/core/positions.h"
#include "bsi/core/slices.h"

/* Decoding a value and searching for its bucket costs about as much as comparing so many lines. */
#define DECODING_COST 8

static int128
block_total(const BkBsiBlock *block, BkBsiMask mask)
{
	BkBsiSlice slice = bk_bsi_sign_slice(block);
	int128 sum = 0;

	if (block->ids.count == 1)
		return bk_bsi_value_at(block, 0);
	do
	{
		int64 ones = bk_bsi_count_ones(block, &slice, mask);

		sum = slice.bit == block->depth - 1 ? -ones : 2 * sum + ones;
	} while (bk_bsi_next_slice(block, &slice));
	return sum;
}

uint64
bk_bsi_total(const BkBsi *bsi, const BkSet *audience, int128 *sum)
{
	BkBsiWalk walk;
	uint64 count = 0;

	Assert(bsi->depth <= BK_BSI_BIGINT_DEPTH);
	*sum = 0;
	for (bk_bsi_walk_begin(&walk, bsi, audience); bk_bsi_walk_next(&walk);)
	{
		*sum += block_total(&walk.block, walk.mask);
		count += walk.mask.count;
	}
	return count;
}

/* How many bounds are at or below the value. */
static inline int
bucket_of(int64 value, const int64 *bounds, int count)
{
	int bucket = 0;

	for (int left = count; left > 1; left -= left / 2)
		bucket += bounds[bucket + left / 2] <= value ? left / 2 : 0;
	return bucket + (count > 0 && bounds[bucket] <= value);
}

static void
count_by_comparing(const BkBsiSlices *slices, BkBsiMask mask, const int64 *bounds, int bound_count,
				   int64 *counts)
{
	BkBitString room;
	uint32 left = mask.count; /* the values at or above the last bound */

	for (int i = 0; i < bound_count && left > 0; i++)
	{
		uint32 passing = bk_kernels.count_common(bk_bsi_at_least(slices, bounds[i], false, &room),
												 mask.bits, slices->lines);

		counts[i] += left - passing;
		left = passing;
	}
	counts[bound_count] += left;
}

static void
count_by_decoding(const BkBsiSlices *slices, const char *mask, const int64 *bounds, int bound_count,
				  int64 *counts)
{
	static int64 values[BK_CHUNK_SPAN];

	bk_bsi_gather_numbers(slices, values);
	for (uint32 first = 0; first < slices->positions; first += 64)
		for (uint64 word = bk_load64(mask + first / 8); word != 0; word &= word - 1)
			counts[bucket_of(values[first + __builtin_ctzll(word)], bounds, bound_count)]++;
}

void
bk_bsi_count_buckets(const BkBsi *bsi, const BkSet *audience, const int64 *bounds, int bound_count,
					 int64 *counts)
{
	BkBsiWalk walk;
	BkBsiSlices slices;

	for (bk_bsi_walk_begin(&walk, bsi, audience); bk_bsi_walk_next(&walk);)
	{
		/* Only the bounds that a value of this depth can reach matter. */
		int64 greatest = PG_INT64_MAX >> (BK_BSI_BIGINT_DEPTH - walk.block.depth);
		int first = bucket_of(-greatest - 1, bounds, bound_count);
		int reached = bucket_of(greatest, bounds, bound_count) - first;

		bk_bsi_unpack(&slices, BK_AREA_LEFT, &walk.block);
		if ((int64) reached * slices.depth * slices.lines <=
			slices.positions + (int64) DECODING_COST * walk.mask.count)
			count_by_comparing(&slices, walk.mask, bounds + first, reached, counts + first);
		else
			count_by_decoding(&slices, walk.mask.bits, bounds + first, reached, counts + first);
	}
}
