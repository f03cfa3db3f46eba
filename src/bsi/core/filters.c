/* From values to ids. */
#include "prelude.h"

#include "bsi/core/positions.h"
#include "bsi/core/slices.h"

BkSet
bk_bsi_between(const BkBsi *bsi, int64 least, int64 greatest, bool inside)
{
	BkSet found = {0};
	BkBsiWalk walk;
	BkBsiSlices slices;
	BkBitString mask, too_great;

	for (bk_bsi_walk_begin(&walk, bsi, NULL); bk_bsi_walk_next(&walk);)
	{
		bk_bsi_unpack(&slices, BK_AREA_LEFT, &walk.block);

		/* A comparison with one side gives the other as the end of bigint, which needs no test. */
		bool is_bigint = slices.depth <= BK_BSI_BIGINT_DEPTH;
		const void *from = is_bigint && least == PG_INT64_MIN
							   ? &bk_all_bits
							   : bk_bsi_at_least(&slices, least, false, &mask);
		const void *beyond = is_bigint && greatest == PG_INT64_MAX
								 ? &bk_no_bits
								 : bk_bsi_at_least(&slices, greatest, true, &too_great);

		bk_kernels.combine(BK_ANDNOT, from, beyond, &mask, slices.lines);
		bk_kernels.combine(inside ? BK_AND : BK_ANDNOT, walk.mask.bits, &mask, &mask, slices.lines);
		bk_set_append(&found, bk_bsi_ids_at(&walk.block.ids, &mask));
	}
	return found;
}
