/* Comparing and hashing sketches, by their stored bytes. */
#include "prelude.h"

#include "common/bytewise.h"
#include "common/ordering.h"

BK_ORDERING_FUNCTIONS(bk_compare_bytewise, bk_hll_cmp, bk_hll_lt, bk_hll_le, bk_hll_gt, bk_hll_ge);

BK_FUNCTION(bk_hll_eq)
{
	PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(bk_compare_bytewise) == 0);
}

BK_FUNCTION(bk_hll_ne)
{
	PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(bk_compare_bytewise) != 0);
}

BK_FUNCTION(bk_hll_ops_hash)
{
	PG_RETURN_UINT32((uint32) BK_IN_SCRATCH(bk_hash_bytewise(PG_GETARG_DATUM(0), 0)));
}

BK_FUNCTION(bk_hll_ops_hash_extended)
{
	PG_RETURN_UINT64(BK_IN_SCRATCH(bk_hash_bytewise(PG_GETARG_DATUM(0), PG_GETARG_INT64(1))));
}
