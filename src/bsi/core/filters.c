/* From values to ids. */
#include "prelude.h"

#include "bsi/core/positions.h"
#include "bsi/core/slices.h"

static BkChunk
block_between(const BkBsiBlock *block, BkBsiMask all, int64 least, int64 greatest, bool inside)
{
	bool is_bigint = block->depth <= BK_BSI_BIGINT_DEPTH;
	BkBsiSlices slices;
	BkBitString mask, too_great;

	if (is_bigint && block->ids.count == 1)
	{
		int64 value = bk_bsi_value_at(block, 0);

		return (value >= least && value <= greatest) == inside ? bk_chunk_copy(&block->ids)
															   : (BkChunk){0};
	}
	bk_bsi_unpack(&slices, BK_AREA_LEFT, block);

	/* A comparison with one side gives the other as the end of bigint, which needs no test. */
	const void *from = is_bigint && least == PG_INT64_MIN
						   ? &bk_all_bits
						   : bk_bsi_at_least(&slices, least, false, &mask);
	const void *beyond = is_bigint && greatest == PG_INT64_MAX
							 ? &bk_no_bits
							 : bk_bsi_at_least(&slices, greatest, true, &too_great);

	bk_kernels.combine(BK_ANDNOT, from, beyond, &mask, slices.lines);
	bk_kernels.combine(inside ? BK_AND : BK_ANDNOT, all.bits, &mask, &mask, slices.lines);
	return bk_bsi_ids_at(&block->ids, &mask);
}

BkSet
bk_bsi_between(const BkBsi *bsi, int64 least, int64 greatest, bool inside)
{
	BkSet found = {0};
	BkBsiWalk walk;

	for (bk_bsi_walk_begin(&walk, bsi, NULL); bk_bsi_walk_next(&walk);)
		bk_set_append(&found, block_between(&walk.block, walk.mask, least, greatest, inside));
	return found;
}
