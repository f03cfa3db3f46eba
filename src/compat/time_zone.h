/* Reading the abbreviation of a time zone, as AT TIME ZONE does before it tries the zone's name. */
#ifndef BITKIT_COMPAT_TIME_ZONE_H
#define BITKIT_COMPAT_TIME_ZONE_H

#include "utils/datetime.h"

/* Returns TZ or DTZ for a fixed offset east of UTC, DYNTZ, or UNKNOWN_FIELD. */
static inline int
bk_decode_zone_abbreviation(char *lower_case, int *offset)
{
	pg_tz *rules;

#if PG_VERSION_NUM >= 160000
	DateTimeErrorExtra details;
	int kind;

	return DecodeTimezoneAbbrev(0, lower_case, &kind, offset, &rules, &details) == 0 ? kind : DYNTZ;
#else
	return DecodeTimezoneAbbrev(0, lower_case, offset, &rules);
#endif
}

#endif
