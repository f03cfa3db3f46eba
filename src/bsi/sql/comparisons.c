/* Comparing and hashing indexes. A map has only one encoding, so its bytes stand for its content.
 */
#include "prelude.h"

#include "common/bytewise.h"

BK_BYTEWISE_FUNCTIONS(bk_bsi_equals, bk_bsi_not_equals, bk_bsi_cmp, bk_bsi_order_lt,
					  bk_bsi_order_le, bk_bsi_order_gt, bk_bsi_order_ge, bk_bsi_hash,
					  bk_bsi_hash_extended);
