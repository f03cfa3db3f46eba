/*
 * Batch forms of "at::date" and "at AT TIME ZONE zone".
 *
 * On all but a few days a zone has one offset from UTC, which is asked for once and then added to
 * each value. A day on which the offset changes, an infinity and a year outside 1 to 9999 or so are
 * left to the server's function.
 */
#include "prelude.h"

#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "common/probe.h"
#include "scan/expr/dates.h"

/* Days are counted from this many before 2000, so that unsigned division rounds down. */
#define DAYS_BEFORE_EPOCH INT64CONST(730000)
#define USUAL_DAYS (5 * DAYS_BEFORE_EPOCH)

#define REMEMBERED_DAYS 4096
#define NO_SINGLE_OFFSET PG_INT32_MIN

typedef struct Day
{
	uint32 number_plus_one; /* 0 while the entry is unused */
	int32 offset;           /* in seconds */
} Day;

typedef struct Zone
{
	pg_tz *rules;
	Datum name; /* 0 for the session's zone */
	Day days[REMEMBERED_DAYS];
} Zone;

/* At least USUAL_DAYS for a value outside the usual range. */
static inline uint64
day_number(Datum timestamp)
{
	return ((uint64) timestamp + DAYS_BEFORE_EPOCH * USECS_PER_DAY) / USECS_PER_DAY;
}

static inline Datum
date_of(Datum timestamp)
{
	uint64 day = day_number(timestamp);

	if (unlikely(day >= USUAL_DAYS))
		return (Datum) DatumGetDateADT(DirectFunctionCall1(timestamp_date, timestamp));
	return (Datum) ((int64) day - DAYS_BEFORE_EPOCH);
}

static Datum
ask_local_time(const Zone *zone, Datum moment)
{
	if (zone->name != 0)
		return DirectFunctionCall2(timestamptz_zone, zone->name, moment);
	return DirectFunctionCall1(timestamptz_timestamp, moment);
}

static pg_noinline int32
offset_of_day(const Zone *zone, uint64 day)
{
	TimestampTz start = ((int64) day - DAYS_BEFORE_EPOCH) * USECS_PER_DAY;
	pg_time_t first_second = timestamptz_to_time_t(start);
	pg_time_t change;
	long before, after;
	int was_summer, is_summer;
	int found = pg_next_dst_boundary(&first_second, &before, &was_summer, &change, &after,
									 &is_summer, zone->rules);

	if (found < 0 || (found > 0 && change < first_second + SECS_PER_DAY))
		return NO_SINGLE_OFFSET;
	return (int32) ((DatumGetTimestamp(ask_local_time(zone, TimestampTzGetDatum(start))) - start) /
					USECS_PER_SEC);
}

static inline int32
offset_at(Zone *zone, Datum moment)
{
	uint64 number = day_number(moment);
	Day *day = &zone->days[number % REMEMBERED_DAYS];

	if (unlikely(number >= USUAL_DAYS))
		return NO_SINGLE_OFFSET;
	if (unlikely(day->number_plus_one != number + 1))
		*day = (Day){(uint32) number + 1, offset_of_day(zone, number)};
	return day->offset;
}

static Zone *
create_zone(pg_tz *rules, Datum name)
{
	Zone *zone = palloc0(sizeof(Zone));

	zone->rules = rules;
	zone->name = name;
	return zone;
}

static void *
prepare_nothing(FunctionCallInfo fcinfo, pg_attribute_unused() double rows)
{
	return fcinfo;
}

static void *
prepare_session_zone(pg_attribute_unused() FunctionCallInfo fcinfo,
					 pg_attribute_unused() double rows)
{
	return create_zone(session_timezone, 0);
}

/* Other names may be abbreviations, whose offset can change on days when that of no zone does. */
static void *
prepare_named_zone(FunctionCallInfo fcinfo, pg_attribute_unused() double rows)
{
	const char *name = text_to_cstring(PG_GETARG_TEXT_PP(0));
	pg_tz *rules =
		strchr(name, '/') != NULL || pg_strcasecmp(name, "UTC") == 0 ? pg_tzset(name) : NULL;

	return rules != NULL ? create_zone(rules, PG_GETARG_DATUM(0)) : NULL;
}

static void
dates_of_timestamps(pg_attribute_unused() void *prepared, const Datum *values, int count,
					Datum *results)
{
	for (int i = 0; i < count; i++)
		results[i] = date_of(values[i]);
}

static void
local_dates(void *zone, const Datum *moments, int count, Datum *results)
{
	for (int i = 0; i < count; i++)
	{
		int32 offset = offset_at(zone, moments[i]);

		results[i] =
			likely(offset != NO_SINGLE_OFFSET)
				? date_of(moments[i] + offset * USECS_PER_SEC)
				: (Datum) DatumGetDateADT(DirectFunctionCall1(timestamptz_date, moments[i]));
	}
}

static void
local_times(void *zone, const Datum *moments, int count, Datum *results)
{
	for (int i = 0; i < count; i++)
	{
		int32 offset = offset_at(zone, moments[i]);

		results[i] = likely(offset != NO_SINGLE_OFFSET) ? moments[i] + offset * USECS_PER_SEC
														: ask_local_time(zone, moments[i]);
	}
}

void
bk_scan_register_dates(void)
{
	static const BkBatchForm forms[] = {
		{timestamp_date, 0, prepare_nothing, dates_of_timestamps},
		{timestamptz_date, 0, prepare_session_zone, local_dates},
		{timestamptz_zone, 1, prepare_named_zone, local_times},
	};

	bk_register_batch_functions(forms, lengthof(forms));
}
