/* The checks that rb_funnel_agg and bitkit_funnel share. */
#ifndef BITKIT_AUDIENCE_FUNNEL_LIMITS_H
#define BITKIT_AUDIENCE_FUNNEL_LIMITS_H

#include "datatype/timestamp.h"
#include "utils/array.h"

#include "audience/funnel/event.h"

#define BK_NO_TIME_LIMIT PG_UINT64_MAX

static inline __attribute__((noreturn)) void
bk_refuse_negative_within(void)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"within\" of a funnel must not be negative"));
}

static inline uint64
bk_within_microseconds(const Interval *within)
{
	int128 microseconds = (int128) within->day * USECS_PER_DAY + within->time;

	if (unlikely(within->month != 0))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"within\" of a funnel must not have months or years"),
				errdetail("They have no fixed length."), errhint("Give the limit in days."));
	if (unlikely(microseconds < 0))
		bk_refuse_negative_within();
	return (uint64) Min(microseconds, (int128) BK_NO_TIME_LIMIT);
}

static inline int
bk_checked_step_count(const ArrayType *steps)
{
	if (ARR_NDIM(steps) != 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("steps of a funnel must be a one-dimensional array that is not empty"));

	int count = ARR_DIMS(steps)[0];

	if (count > BK_MAX_FUNNEL_STEPS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("funnel has too many steps"),
				errdetail("It has %d, and the limit is %d.", count, BK_MAX_FUNNEL_STEPS));
	return count;
}

#endif
