/* Comparing and hashing sketches, by their stored bytes. */
#include "prelude.h"

#include "common/bytewise.h"

BK_BYTEWISE_FUNCTIONS(bk_hll_eq, bk_hll_ne, bk_hll_cmp, bk_hll_lt, bk_hll_le, bk_hll_gt, bk_hll_ge,
					  bk_hll_ops_hash, bk_hll_ops_hash_extended);
