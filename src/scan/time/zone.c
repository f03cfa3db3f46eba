/* For how long a time zone keeps its offset. */
#include "prelude.h"

#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compat/time_zone.h"
#include "scan/time/zone.h"

/* How far from a time the changes of offset are looked for. */
#define REACH (400 * USECS_PER_DAY)

bool
bk_zone_named(const text *name, BkZone *zone)
{
	char spelt[TZ_STRLEN_MAX + 1];

	text_to_cstring_buffer(name, spelt, sizeof(spelt));
	*zone = (BkZone){0};

	int kind = bk_decode_zone_abbreviation(
		downcase_truncate_identifier(spelt, (int) strlen(spelt), false), &zone->offset);

	if (kind != UNKNOWN_FIELD)
		return kind == TZ || kind == DTZ;

	/* A zone with leap seconds is not acceptable. */
	zone->rules = pg_tzset(spelt);
	return zone->rules != NULL && pg_tz_acceptable(zone->rules);
}

typedef struct Change
{
	pg_time_t second;
	long before; /* offsets */
	long after;
} Change;

/* Moves on to the next change. `before` is set even if there is none. */
static bool
find_next_change(const pg_tz *rules, Change *change)
{
	pg_time_t from = change->second;
	int was_summer, is_summer;
	int found = pg_next_dst_boundary(&from, &change->before, &was_summer, &change->second,
									 &change->after, &is_summer, rules);

	if (found < 0)
		elog(ERROR, "could not find the offsets of time zone \"%s\"",
			 pg_get_timezone_name((pg_tz *) rules));
	return found > 0;
}

static Change
start_of_search(BkSteadyTime *steady)
{
	steady->back = Min(steady->back, REACH - 2 * USECS_PER_DAY);
	steady->forward = Min(steady->forward, REACH - 2 * USECS_PER_DAY);
	return (Change){.second = timestamptz_to_time_t(steady->time - REACH)};
}

void
bk_shift_to_local(BkZone zone, BkSteadyTime *steady)
{
	if (zone.rules != NULL)
	{
		Change change = start_of_search(steady);

		while (find_next_change(zone.rules, &change))
		{
			bk_stop_at(steady, time_t_to_timestamptz(change.second));
			if (time_t_to_timestamptz(change.second) > steady->time)
				break;
		}
		zone.offset = (int) change.before;
	}
	steady->time += zone.offset * USECS_PER_SEC;
}

/*
 * The server reads a local time by the first change that is less than a day before it. So its
 * answer can turn at the two local times of a change, and a day after the change.
 */
void
bk_shift_to_utc(BkZone zone, BkSteadyTime *steady)
{
	if (zone.rules != NULL)
	{
		Change change = start_of_search(steady);
		struct pg_tm fields;
		fsec_t fraction;

		while (find_next_change(zone.rules, &change) &&
			   time_t_to_timestamptz(change.second) < steady->time + REACH)
		{
			bk_stop_at(steady, time_t_to_timestamptz(change.second + change.before));
			bk_stop_at(steady, time_t_to_timestamptz(change.second + change.after));
			bk_stop_at(steady, time_t_to_timestamptz(change.second + SECS_PER_DAY));
		}
		(void) timestamp2tm(steady->time, NULL, &fields, &fraction, NULL, NULL);
		zone.offset = -DetermineTimeZoneOffset(&fields, zone.rules);
	}
	steady->time -= zone.offset * USECS_PER_SEC;
}
