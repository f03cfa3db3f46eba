/* For how long a time zone keeps its offset. */
#ifndef BITKIT_SCAN_TIME_ZONE_H
#define BITKIT_SCAN_TIME_ZONE_H

#include "datatype/timestamp.h"
#include "pgtime.h"

/* Years 1 to 9999 or so. The margin around them keeps all sums from overflowing. */
#define BK_EARLIEST_TIME (-730000 * USECS_PER_DAY)
#define BK_LATEST_TIME (2920000 * USECS_PER_DAY)

/* A time, and how far it may move back and forward without a change in what it has passed through.
 */
typedef struct BkSteadyTime
{
	Timestamp time;
	int64 back;
	int64 forward;
} BkSteadyTime;

/* Something may change between `edge` and the microsecond before it. */
static inline void
bk_stop_at(BkSteadyTime *steady, Timestamp edge)
{
	if (edge <= steady->time)
		steady->back = Min(steady->back, steady->time - edge);
	else
		steady->forward = Min(steady->forward, edge - 1 - steady->time);
}

typedef struct BkZone
{
	pg_tz *rules; /* NULL for a fixed offset */
	int offset;   /* in seconds east of UTC */
} BkZone;

/* Returns false for a zone that cannot be followed, or that does not exist. */
extern bool bk_zone_named(const text *name, BkZone *zone);

/* These convert the time as the server does, and narrow it to where the offset stays the same. */
extern void bk_shift_to_local(BkZone zone, BkSteadyTime *steady);
extern void bk_shift_to_utc(BkZone zone, BkSteadyTime *steady);

#endif
