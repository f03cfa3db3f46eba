/* The calendar's units. */
#ifndef BITKIT_SCAN_TIME_GRAIN_H
#define BITKIT_SCAN_TIME_GRAIN_H

#include "datatype/timestamp.h"

typedef enum BkGrain
{
	BK_GRAIN_NONE, /* finer than a second, or unknown */
	BK_GRAIN_SECOND,
	BK_GRAIN_MINUTE,
	BK_GRAIN_HOUR,
	BK_GRAIN_DAY,
	BK_GRAIN_WEEK,
	BK_GRAIN_MONTH,
	BK_GRAIN_QUARTER,
	BK_GRAIN_YEAR
} BkGrain;

/* The longest unit in which date_trunc(), or else extract(), keeps its value. */
extern BkGrain bk_grain_of_unit(const text *unit, bool truncates);

/* The same for to_char(). */
extern BkGrain bk_grain_of_format(const text *format);

/* Of the longest such unit, in microseconds. */
extern int64 bk_grain_length(BkGrain grain);

/* Sets where the unit that has the time starts, and where the next one does. */
extern void bk_grain_edges(BkGrain grain, Timestamp time, Timestamp edges[2]);

/* The same for bins of one width. */
static inline void
bk_bin_edges(int64 width, Timestamp origin, Timestamp time, Timestamp edges[2])
{
	int64 rest = (time - origin) % width;

	edges[0] = time - (rest < 0 ? rest + width : rest);
	edges[1] = edges[0] + width;
}

/* A Monday. */
#define BK_WEEK_ORIGIN (2 * USECS_PER_DAY)

#endif
