/* SQL functions of two bitmaps. */
#include "prelude.h"

#include "utils/float.h"

#include "roaring/sql/datum.h"

static Datum
combine_arguments(FunctionCallInfo fcinfo, BkSetOp op, BkWidth width)
{
	const BkSet *a = BK_GETARG_SET(0);
	const BkSet *b = BK_GETARG_SET(1);

	return bk_result_of_change(fcinfo, 0, op, a, b, width);
}

static Datum
count_combined(FunctionCallInfo fcinfo, BkSetOp op, BkWidth width)
{
	PG_RETURN_INT64(bk_set_combined_count(op, BK_GETARG_SET(0), BK_GETARG_SET(1)));
}

BK_ROARING_FUNCTION(bk_rb_and, bk_rb64_and)
{
	return combine_arguments(fcinfo, BK_AND, width);
}

BK_ROARING_FUNCTION(bk_rb_and_cardinality, bk_rb64_and_cardinality)
{
	return count_combined(fcinfo, BK_AND, width);
}

BK_ROARING_FUNCTION(bk_rb_or, bk_rb64_or)
{
	return combine_arguments(fcinfo, BK_OR, width);
}

BK_ROARING_FUNCTION(bk_rb_or_cardinality, bk_rb64_or_cardinality)
{
	return count_combined(fcinfo, BK_OR, width);
}

BK_ROARING_FUNCTION(bk_rb_xor, bk_rb64_xor)
{
	return combine_arguments(fcinfo, BK_XOR, width);
}

BK_ROARING_FUNCTION(bk_rb_xor_cardinality, bk_rb64_xor_cardinality)
{
	return count_combined(fcinfo, BK_XOR, width);
}

BK_ROARING_FUNCTION(bk_rb_andnot, bk_rb64_andnot)
{
	return combine_arguments(fcinfo, BK_ANDNOT, width);
}

BK_ROARING_FUNCTION(bk_rb_andnot_cardinality, bk_rb64_andnot_cardinality)
{
	return count_combined(fcinfo, BK_ANDNOT, width);
}

BK_ROARING_FUNCTION(bk_rb_jaccard_dist, bk_rb64_jaccard_dist)
{
	const BkSet *a = BK_GETARG_SET(0);
	const BkSet *b = BK_GETARG_SET(1);
	uint64 shared = bk_set_combined_count(BK_AND, a, b);
	uint64 all = bk_set_count(a) + bk_set_count(b) - shared;

	PG_RETURN_FLOAT8(all == 0 ? get_float8_nan() : (double) shared / (double) all);
}

BK_ROARING_FUNCTION(bk_rb_intersect, bk_rb64_intersect)
{
	PG_RETURN_BOOL(bk_set_intersects(BK_GETARG_SET(0), BK_GETARG_SET(1)));
}

BK_ROARING_FUNCTION(bk_rb_contains, bk_rb64_contains)
{
	PG_RETURN_BOOL(bk_set_is_subset(BK_GETARG_SET(1), BK_GETARG_SET(0)));
}

BK_ROARING_FUNCTION(bk_rb_containedby, bk_rb64_containedby)
{
	PG_RETURN_BOOL(bk_set_is_subset(BK_GETARG_SET(0), BK_GETARG_SET(1)));
}
