/* The day window of a segment's term, such as [7d] or [2026-03-01,2026-03-08). */
#ifndef BITKIT_AUDIENCE_SEGMENT_WINDOW_H
#define BITKIT_AUDIENCE_SEGMENT_WINDOW_H

#include "utils/date.h"

#include "audience/segment/lexer.h"

#define BK_DAYS_PER_WEEK 7

/* Both days are included. It is empty if the first is after the last. */
typedef struct BkDaySpan
{
	int64 first;
	int64 last;
} BkDaySpan;

#define BK_ALL_DAYS ((BkDaySpan){PG_INT64_MIN, PG_INT64_MAX})

/* The days that are in both spans. Each source has its own today, so that is filled in later. */
typedef struct BkDayWindow
{
	BkDaySpan dates;
	BkDaySpan from_today; /* 0 is today, and -1 yesterday */
} BkDayWindow;

#define BK_NO_WINDOW ((BkDayWindow){BK_ALL_DAYS, BK_ALL_DAYS})

/* Reads the window at the lexer's position, if there is one. */
extern bool bk_parse_window(BkLexer *lexer, BkDayWindow *window);

/* Whether the text starts as a range of days does, and not as the arguments of sum() do. */
extern bool bk_starts_day_range(const char *text);

extern BkDayWindow bk_window_overlap(BkDayWindow a, BkDayWindow b);

static inline bool
bk_window_needs_today(BkDayWindow window)
{
	return window.from_today.first != PG_INT64_MIN || window.from_today.last != PG_INT64_MAX;
}

extern BkDaySpan bk_window_dates(BkDayWindow window, DateADT today);

/* The least date, infinite or not, that is at least this number; and the reverse. */
extern DateADT bk_date_at_least(int64 day);
extern DateADT bk_date_at_most(int64 day);

#endif
