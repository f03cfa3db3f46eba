/* What the fill of a filter says about the keys in it. */
#include "prelude.h"

#include <math.h>

#include "port/pg_bitutils.h"

#include "bloom/cells.h"
#include "bloom/census.h"

/* The count rests on the clear cells, and with fewer than this it is mostly chance. */
#define FEWEST_CLEAR_CELLS 16

static uint64
bits_set(const uint8 *bits, Size bytes)
{
	/* pg_popcount() goes byte by byte unless its input is aligned. */
	uint64 words[BK_BLOOM_BLOCK_BYTES / sizeof(uint64)];

	Assert(bytes <= sizeof(words));
	return pg_popcount(memcpy(words, bits, bytes), (int) bytes);
}

/* A key tests one bit in each word of its block. */
static void
count_parquet_block(BkBloomCensus *census, const uint8 *block)
{
	double rate = 1;

	for (int word = 0; word < BK_PARQUET_HASHES; word++)
	{
		int set = pg_popcount32(bk_load32(block + word * sizeof(uint32)));

		census->cells_set += set;
		rate *= set / 32.0;
	}
	census->block_rates += rate;
}

static void
count_native_block(BkBloomCensus *census, const uint8 *block)
{
	uint8 bits[BK_BLOOM_BLOCK_BYTES];

	if (census->shape.kind == BK_BLOOM_COUNTING)
	{
		bk_bloom_counters_to_bits(bits, block, 1);
		block = bits;
	}

	uint64 set = bits_set(block, BK_BLOOM_BLOCK_BYTES);

	census->cells_set += set;
	census->block_rates += pow((double) set / BK_BLOOM_BLOCK_CELLS, census->shape.hashes);
}

/* Guava spreads a key's bits over the whole filter. */
static bool
is_unblocked(const BkBloomShape *shape)
{
	return bk_bloom_is_imported(shape) && !bk_bloom_is_parquet(shape);
}

void
bk_bloom_count(BkBloomCensus *census, const uint8 *cells, uint64 blocks)
{
	const BkBloomShape *shape = &census->shape;

	for (uint64 i = 0; i < blocks; i++, cells += bk_bloom_block_bytes(shape))
	{
		CHECK_FOR_INTERRUPTS();
		if (is_unblocked(shape))
			census->cells_set += pg_popcount64(bk_load64(cells));
		else if (bk_bloom_is_parquet(shape))
			count_parquet_block(census, cells);
		else
			count_native_block(census, cells);
	}
}

double
bk_bloom_fill(const BkBloomCensus *census)
{
	return (double) census->cells_set / (double) bk_bloom_bits(&census->shape);
}

/* The chance that one key sets a given cell. */
static double
chance_of_hit(const BkBloomShape *shape)
{
	double bits = (double) bk_bloom_bits(shape);

	if (bk_bloom_is_parquet(shape))
		return BK_PARQUET_HASHES / bits;
	if (is_unblocked(shape))
		return -expm1(shape->hashes * log1p(-1 / bits));
	return -expm1(shape->hashes * log1p(-1.0 / BK_BLOOM_BLOCK_CELLS)) / (double) shape->blocks;
}

double
bk_bloom_keys(const BkBloomCensus *census)
{
	double fullest = 1 - 0.5 / (double) bk_bloom_bits(&census->shape);

	/* n keys leave (1 - chance)^n of the cells clear. */
	return log1p(-Min(bk_bloom_fill(census), fullest)) / log1p(-chance_of_hit(&census->shape));
}

bool
bk_bloom_is_saturated(const BkBloomCensus *census)
{
	uint64 bits = bk_bloom_bits(&census->shape);

	return bits - census->cells_set < Min(FEWEST_CLEAR_CELLS, bits / 64);
}

double
bk_bloom_checked_keys(const BkBloomCensus *census, const char *what)
{
	if (bk_bloom_is_saturated(census))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION), errmsg("%s is too full to count", what),
				errdetail(UINT64_FORMAT " of its " UINT64_FORMAT
										" bits are set, so it may hold any "
										"number of keys, and nearly every key tests present.",
						  census->cells_set, bk_bloom_bits(&census->shape)),
				errhint("Build it again with a larger capacity, or count the keys with "
						"approx_count_distinct."));
	return bk_bloom_keys(census);
}

double
bk_bloom_present_error(const BkBloomCensus *census)
{
	double rate = is_unblocked(&census->shape)
					  ? pow(bk_bloom_fill(census), census->shape.hashes)
					  : census->block_rates / (double) census->shape.blocks;

	/* However many cells are clear, a key may share its whole hash with another. */
	return Max(rate, ldexp(bk_bloom_keys(census), -64));
}

double
bk_bloom_shared_keys(const BkBloomShape *shape, const uint8 *a, const uint8 *b)
{
	BkBloomCensus in_a = {.shape = *shape}, in_b = in_a, in_either = in_a;
	uint8 united[BK_BLOOM_BLOCK_BYTES];

	for (uint64 at = 0; at < bk_bloom_cell_bytes(shape); at += sizeof(united))
	{
		Size bytes = Min(sizeof(united), bk_bloom_cell_bytes(shape) - at);

		bk_bloom_merge(BK_BLOOM_UNITE, united, a + at, b + at, bytes);
		in_a.cells_set += bits_set(a + at, bytes);
		in_b.cells_set += bits_set(b + at, bytes);
		in_either.cells_set += bits_set(united, bytes);
	}

	double either = bk_bloom_checked_keys(&in_either, "the union of the bloom filters");

	return Max(0, bk_bloom_keys(&in_a) + bk_bloom_keys(&in_b) - either);
}
