/* Turns the two ways to write a day window into its first and last day. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/rangetypes.h"

#include "audience/segment/window.h"

#define EARLIEST_DAY (DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE)
#define LATEST_DAY (DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1)

BkDayWindow
bk_window_ending_with(DateADT as_of, int32 days)
{
	Assert(days >= 1);
	if (DATE_NOT_FINITE(as_of))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("cannot count days back from an infinite date"));
	return (BkDayWindow){(DateADT) Max((int64) as_of - days + 1, EARLIEST_DAY), as_of};
}

/* PostgreSQL makes a daterange half-open, except at a bound that is the date infinity. */
BkDayWindow
bk_window_from_range(const char *literal)
{
	Datum range = OidInputFunctionCall(F_RANGE_IN, (char *) literal, DATERANGEOID, -1);
	BkDayWindow window = {DATEVAL_NOBEGIN, DATEVAL_NOEND};
	RangeBound lower;
	RangeBound upper;
	bool is_empty;

	range_deserialize(lookup_type_cache(DATERANGEOID, TYPECACHE_RANGE_INFO),
					  DatumGetRangeTypeP(range), &lower, &upper, &is_empty);
	if (is_empty)
		return (BkDayWindow){DATEVAL_NOEND, DATEVAL_NOBEGIN};
	if (!lower.infinite)
		window.first = DatumGetDateADT(lower.val);
	if (!lower.infinite && !lower.inclusive)
		window.first = DATE_IS_NOEND(window.first) ? DATEVAL_NOEND : EARLIEST_DAY;
	if (!upper.infinite)
		window.last = DatumGetDateADT(upper.val);
	if (!upper.infinite && !upper.inclusive)
	{
		if (DATE_IS_NOBEGIN(window.last))
			return (BkDayWindow){DATEVAL_NOEND, DATEVAL_NOBEGIN};
		window.last =
			window.last > EARLIEST_DAY ? Min(window.last - 1, LATEST_DAY) : DATEVAL_NOBEGIN;
	}
	return window;
}
