/* What the fill of a filter says about the keys in it. */
#include "prelude.h"

#include <math.h>

#include "port/pg_bitutils.h"

#include "bloom/cells.h"
#include "bloom/census.h"

static uint64
bits_set(const uint8 *block)
{
	/* pg_popcount() goes byte by byte unless its input is aligned. */
	uint64 words[BK_BLOOM_BLOCK_BYTES / sizeof(uint64)];

	return pg_popcount(memcpy(words, block, sizeof(words)), sizeof(words));
}

void
bk_bloom_count(BkBloomCensus *census, const uint8 *cells, uint64 blocks)
{
	const BkBloomShape *shape = &census->shape;
	uint8 bits[BK_BLOOM_BLOCK_BYTES];

	for (uint64 i = 0; i < blocks; i++, cells += bk_bloom_block_bytes(shape))
	{
		CHECK_FOR_INTERRUPTS();
		if (shape->kind == BK_BLOOM_COUNTING)
			bk_bloom_counters_to_bits(bits, cells, 1);

		uint64 set = bits_set(shape->kind == BK_BLOOM_COUNTING ? bits : cells);

		census->cells_set += set;
		census->block_rates += pow((double) set / BK_BLOOM_BLOCK_CELLS, shape->hashes);
	}
}

double
bk_bloom_fill(const BkBloomCensus *census)
{
	return (double) census->cells_set / BK_BLOOM_BLOCK_CELLS / (double) census->shape.blocks;
}

double
bk_bloom_keys(const BkBloomCensus *census)
{
	double blocks = (double) census->shape.blocks;
	double fullest = 1 - 0.5 / BK_BLOOM_BLOCK_CELLS / blocks;

	/* A key sets a given cell with chance `hit`, so n keys leave (1 - hit)^n of the cells clear. */
	double hit = -expm1(census->shape.hashes * log1p(-1.0 / BK_BLOOM_BLOCK_CELLS)) / blocks;

	return log1p(-Min(bk_bloom_fill(census), fullest)) / log1p(-hit);
}

double
bk_bloom_present_error(const BkBloomCensus *census)
{
	/* However many cells are clear, a key may share its whole hash with another. */
	return Max(census->block_rates / (double) census->shape.blocks,
			   ldexp(bk_bloom_keys(census), -64));
}

double
bk_bloom_shared_keys(const BkBloomShape *shape, const uint8 *a, const uint8 *b)
{
	BkBloomCensus in_a = {.shape = *shape}, in_b = in_a, in_either = in_a;
	uint8 united[BK_BLOOM_BLOCK_BYTES];

	for (uint64 at = 0; at < bk_bloom_cell_bytes(shape); at += sizeof(united))
	{
		bk_bloom_merge(BK_BLOOM_UNITE, united, a + at, b + at, sizeof(united));
		in_a.cells_set += bits_set(a + at);
		in_b.cells_set += bits_set(b + at);
		in_either.cells_set += bits_set(united);
	}
	return Max(0, bk_bloom_keys(&in_a) + bk_bloom_keys(&in_b) - bk_bloom_keys(&in_either));
}
