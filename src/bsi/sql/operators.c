/*
 * Operators, and the functions that turn values into an audience. A value records its width, so one
 * C function serves bsi and bsi64.
 */
#include "prelude.h"

#include "bsi/sql/datum.h"
#include "roaring/sql/datum.h"

static Datum
combine_arguments(FunctionCallInfo fcinfo, BkBsiOp op)
{
	BkBsi a = BK_GETARG_BSI(0);
	BkBsi b = BK_GETARG_BSI(1);
	BkBsi result = bk_bsi_combine(op, &a, &b);

	return bk_bsi_result(&result);
}

BK_FUNCTION(bk_bsi_plus)
{
	return combine_arguments(fcinfo, BK_BSI_PLUS);
}

BK_FUNCTION(bk_bsi_minus)
{
	return combine_arguments(fcinfo, BK_BSI_MINUS);
}

BK_FUNCTION(bk_bsi_merge)
{
	return combine_arguments(fcinfo, BK_BSI_REPLACE);
}

static Datum
restrict_argument(FunctionCallInfo fcinfo, BkSetOp op)
{
	BkBsi bsi = BK_GETARG_BSI(0);
	BkBsi result = bk_bsi_restrict(op, &bsi, bk_roaring_set(PG_GETARG_DATUM(1), bsi.width));

	return bk_bsi_result(&result);
}

BK_FUNCTION(bk_bsi_and)
{
	return restrict_argument(fcinfo, BK_AND);
}

BK_FUNCTION(bk_bsi_andnot)
{
	return restrict_argument(fcinfo, BK_ANDNOT);
}

static Datum
ids_between(FunctionCallInfo fcinfo, int64 least, int64 greatest, bool inside)
{
	BkBsi bsi = BK_GETARG_BSI(0);
	BkResult *result = bk_result_begin(bsi.width);

	return bk_result_end(result, bk_bsi_between(&bsi, least, greatest, inside));
}

BK_FUNCTION(bk_bsi_eq)
{
	return ids_between(fcinfo, PG_GETARG_INT64(1), PG_GETARG_INT64(1), true);
}

BK_FUNCTION(bk_bsi_ne)
{
	return ids_between(fcinfo, PG_GETARG_INT64(1), PG_GETARG_INT64(1), false);
}

BK_FUNCTION(bk_bsi_le)
{
	return ids_between(fcinfo, PG_INT64_MIN, PG_GETARG_INT64(1), true);
}

BK_FUNCTION(bk_bsi_gt)
{
	return ids_between(fcinfo, PG_INT64_MIN, PG_GETARG_INT64(1), false);
}

BK_FUNCTION(bk_bsi_ge)
{
	return ids_between(fcinfo, PG_GETARG_INT64(1), PG_INT64_MAX, true);
}

BK_FUNCTION(bk_bsi_lt)
{
	return ids_between(fcinfo, PG_GETARG_INT64(1), PG_INT64_MAX, false);
}

BK_FUNCTION(bk_bsi_range)
{
	int64 low = PG_GETARG_INT64(1);
	int64 high = PG_GETARG_INT64(2);

	if (low < high)
		return ids_between(fcinfo, low, high - 1, true);
	return bk_result_end(bk_result_begin(bk_bsi_read_header(PG_GETARG_DATUM(0)).width), (BkSet){0});
}
