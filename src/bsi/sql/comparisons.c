/* Comparing and hashing indexes. A map has only one encoding, so its bytes stand for its content.
 */
#include "prelude.h"

#include "common/bytewise.h"
#include "common/ordering.h"

BK_ORDERING_FUNCTIONS(bk_compare_bytewise, bk_bsi_cmp, bk_bsi_order_lt, bk_bsi_order_le,
					  bk_bsi_order_gt, bk_bsi_order_ge);

BK_FUNCTION(bk_bsi_equals)
{
	PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(bk_compare_bytewise) == 0);
}

BK_FUNCTION(bk_bsi_not_equals)
{
	PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(bk_compare_bytewise) != 0);
}

BK_FUNCTION(bk_bsi_hash)
{
	PG_RETURN_INT32((int32) BK_IN_SCRATCH(bk_hash_bytewise(PG_GETARG_DATUM(0), 0)));
}

BK_FUNCTION(bk_bsi_hash_extended)
{
	PG_RETURN_UINT64(BK_IN_SCRATCH(bk_hash_bytewise(PG_GETARG_DATUM(0), PG_GETARG_INT64(1))));
}
