/* Equality, and the btree and hash operator classes. */
#include "prelude.h"

#include "roaring/sql/datum.h"

static bool
equal_arguments(FunctionCallInfo fcinfo, BkWidth width)
{
	return BK_IN_SCRATCH(bk_set_equals(BK_GETARG_SET(0), BK_GETARG_SET(1)));
}

static int
compare_arguments(FunctionCallInfo fcinfo, BkWidth width)
{
	return BK_IN_SCRATCH(bk_set_compare(BK_GETARG_SET(0), BK_GETARG_SET(1)));
}

BK_ROARING_FUNCTION(bk_rb_equals, bk_rb64_equals)
{
	PG_RETURN_BOOL(equal_arguments(fcinfo, width));
}

BK_ROARING_FUNCTION(bk_rb_not_equals, bk_rb64_not_equals)
{
	PG_RETURN_BOOL(!equal_arguments(fcinfo, width));
}

BK_ROARING_FUNCTION(bk_rb_lt, bk_rb64_lt)
{
	PG_RETURN_BOOL(compare_arguments(fcinfo, width) < 0);
}

BK_ROARING_FUNCTION(bk_rb_le, bk_rb64_le)
{
	PG_RETURN_BOOL(compare_arguments(fcinfo, width) <= 0);
}

BK_ROARING_FUNCTION(bk_rb_gt, bk_rb64_gt)
{
	PG_RETURN_BOOL(compare_arguments(fcinfo, width) > 0);
}

BK_ROARING_FUNCTION(bk_rb_ge, bk_rb64_ge)
{
	PG_RETURN_BOOL(compare_arguments(fcinfo, width) >= 0);
}

BK_ROARING_FUNCTION(bk_rb_cmp, bk_rb64_cmp)
{
	PG_RETURN_INT32(compare_arguments(fcinfo, width));
}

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
