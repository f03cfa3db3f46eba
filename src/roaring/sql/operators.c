/* SQL functions of two bitmaps, or of a bitmap and a member. */
#include "prelude.h"

#include "nodes/primnodes.h"
#include "utils/float.h"

#include "roaring/sql/datum.h"

#define SET_OPERATION(name, op)                                                                    \
	BK_ROARING_FUNCTION(bk_rb_##name, bk_rb64_##name)                                              \
	{                                                                                              \
		const BkSet *a = BK_GETARG_SET(0);                                                         \
		const BkSet *b = BK_GETARG_SET(1);                                                         \
                                                                                                   \
		BK_RETURN_SET(bk_set_combine(op, a, b));                                                   \
	}                                                                                              \
	BK_ROARING_FUNCTION(bk_rb_##name##_cardinality, bk_rb64_##name##_cardinality)                  \
	{                                                                                              \
		PG_RETURN_INT64(bk_set_combined_count(op, BK_GETARG_SET(0), BK_GETARG_SET(1)));            \
	}                                                                                              \
	extern int no_such_variable

SET_OPERATION(and, BK_AND);
SET_OPERATION(or, BK_OR);
SET_OPERATION(xor, BK_XOR);
SET_OPERATION(andnot, BK_ANDNOT);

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

/*
 * A view of a bitmap that is a constant in the query, kept for the query's life; or NULL.
 * Only a Const will do: parameters that look stable can change between calls.
 */
static const BkSet *
constant_set(FunctionCallInfo fcinfo, int argument, BkWidth width)
{
	FmgrInfo *call = fcinfo->flinfo;
	Node *expression = call != NULL ? call->fn_expr : NULL;

	if (expression == NULL || !(IsA(expression, OpExpr) || IsA(expression, FuncExpr)))
		return NULL;
	if (call->fn_extra != NULL)
		return call->fn_extra;

	Const *constant = list_nth(IsA(expression, OpExpr) ? ((OpExpr *) expression)->args
													   : ((FuncExpr *) expression)->args,
							   argument);

	if (IsA(constant, Const) && constant->constvalue == PG_GETARG_DATUM(argument) &&
		!VARATT_IS_EXTENDED(DatumGetPointer(constant->constvalue)))
	{
		MemoryContext caller = MemoryContextSwitchTo(call->fn_mcxt);

		call->fn_extra = (void *) bk_roaring_set(constant->constvalue, width);
		MemoryContextSwitchTo(caller);
	}
	return call->fn_extra;
}

/* The member may be a smallint, an integer or a bigint: their Datums are alike. */
static inline Datum
probe(FunctionCallInfo fcinfo, int bitmap_argument, BkWidth width)
{
	int64 number = (int64) PG_GETARG_DATUM(1 - bitmap_argument);
	uint64 member = bk_number_to_member(number, width);
	const BkSet *set = width == BK_WIDTH_64 ? constant_set(fcinfo, bitmap_argument, width) : NULL;

	if (set != NULL)
		PG_RETURN_BOOL(bk_set_contains(set, member));
	PG_RETURN_BOOL(bk_number_fits(number, width) &&
				   bk_roaring_contains(PG_GETARG_DATUM(bitmap_argument), width, member));
}

BK_ROARING_FUNCTION(bk_rb_contains_member, bk_rb64_contains_member)
{
	return probe(fcinfo, 0, width);
}

BK_ROARING_FUNCTION(bk_rb_member_containedby, bk_rb64_member_containedby)
{
	return probe(fcinfo, 1, width);
}

/* Not all of its callers are strict: for those, a NULL member changes nothing. */
static Datum
change_member(FunctionCallInfo fcinfo, BkSetOp op, int bitmap_argument, BkWidth width)
{
	if (PG_ARGISNULL(bitmap_argument))
		PG_RETURN_NULL();

	const BkSet *set = BK_GETARG_SET(bitmap_argument);
	int64 number = (int64) PG_GETARG_DATUM(1 - bitmap_argument);

	if (PG_ARGISNULL(1 - bitmap_argument) || (op == BK_ANDNOT && !bk_number_fits(number, width)))
		BK_RETURN_SET(bk_set_copy(set));

	uint64 member = bk_checked_member(number, width);
	uint16 low = (uint16) member;
	BkChunk single = bk_array_chunk(member >> 16, &low, 1);

	BK_RETURN_SET(bk_set_combine(op, set, &(BkSet){&single, 1, 1}));
}

BK_ROARING_FUNCTION(bk_rb_add, bk_rb64_add)
{
	return change_member(fcinfo, BK_OR, 0, width);
}

BK_ROARING_FUNCTION(bk_rb_add_reversed, bk_rb64_add_reversed)
{
	return change_member(fcinfo, BK_OR, 1, width);
}

BK_ROARING_FUNCTION(bk_rb_remove, bk_rb64_remove)
{
	return change_member(fcinfo, BK_ANDNOT, 0, width);
}
