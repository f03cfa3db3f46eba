/* Equality, and the btree and hash operator classes. */
#include "prelude.h"

#include "common/ordering.h"
#include "roaring/sql/datum.h"

static bool
equal_arguments(FunctionCallInfo fcinfo, BkWidth width)
{
	return BK_IN_SCRATCH(bk_set_equals(BK_GETARG_SET(0), BK_GETARG_SET(1)));
}

static int
compare32(Datum a, Datum b)
{
	return bk_set_compare(bk_roaring_set(a, BK_WIDTH_32), bk_roaring_set(b, BK_WIDTH_32));
}

static int
compare64(Datum a, Datum b)
{
	return bk_set_compare(bk_roaring_set(a, BK_WIDTH_64), bk_roaring_set(b, BK_WIDTH_64));
}

BK_ROARING_FUNCTION(bk_rb_equals, bk_rb64_equals)
{
	PG_RETURN_BOOL(equal_arguments(fcinfo, width));
}

BK_ROARING_FUNCTION(bk_rb_not_equals, bk_rb64_not_equals)
{
	PG_RETURN_BOOL(!equal_arguments(fcinfo, width));
}

BK_ORDERING_FUNCTIONS(compare32, bk_rb_cmp, bk_rb_lt, bk_rb_le, bk_rb_gt, bk_rb_ge);
BK_ORDERING_FUNCTIONS(compare64, bk_rb64_cmp, bk_rb64_lt, bk_rb64_le, bk_rb64_gt, bk_rb64_ge);

static uint64
hash_argument(FunctionCallInfo fcinfo, BkWidth width, uint64 seed)
{
	return BK_IN_SCRATCH(bk_set_hash(BK_GETARG_SET(0), seed));
}

BK_ROARING_FUNCTION(bk_rb_hash, bk_rb64_hash)
{
	PG_RETURN_INT32((int32) hash_argument(fcinfo, width, 0));
}

BK_ROARING_FUNCTION(bk_rb_hash_extended, bk_rb64_hash_extended)
{
	PG_RETURN_UINT64(hash_argument(fcinfo, width, PG_GETARG_INT64(1)));
}
