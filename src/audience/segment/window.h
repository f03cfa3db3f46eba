/* The day window of a segment's term, such as [7d] or [2026-03-01,2026-03-08). */
#ifndef BITKIT_AUDIENCE_SEGMENT_WINDOW_H
#define BITKIT_AUDIENCE_SEGMENT_WINDOW_H

#include "utils/date.h"

/* Both days are included. The window is empty if the first is after the last. */
typedef struct BkDayWindow
{
	DateADT first;
	DateADT last;
} BkDayWindow;

/* The `days` days that end with `as_of`. */
extern BkDayWindow bk_window_ending_with(DateADT as_of, int32 days);

/* The days of a daterange literal. Raises the errors of that type's input function. */
extern BkDayWindow bk_window_from_range(const char *literal);

#endif
