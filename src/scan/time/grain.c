/* The calendar's units. */
#include "prelude.h"

#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/formatting.h"

#include "scan/time/grain.h"

BkGrain
bk_grain_of_unit(const text *unit, bool truncates)
{
	char *name = downcase_truncate_identifier(VARDATA_ANY(unit), VARSIZE_ANY_EXHDR(unit), false);
	int code = 0;
	int kind = DecodeUnits(0, name, &code);

	if (kind == UNKNOWN_FIELD && !truncates)
		kind = DecodeSpecial(0, name, &code);
	switch (kind == UNITS ? code : DTK_MICROSEC)
	{
		case DTK_SECOND:
			return truncates ? BK_GRAIN_SECOND : BK_GRAIN_NONE;
		case DTK_MINUTE:
			return BK_GRAIN_MINUTE;
		case DTK_HOUR:
			return BK_GRAIN_HOUR;
		case DTK_DAY:
		case DTK_DOW:
		case DTK_ISODOW:
		case DTK_DOY:
			return BK_GRAIN_DAY;
		case DTK_WEEK:
		case DTK_ISOYEAR:
			return BK_GRAIN_WEEK;
		case DTK_MONTH:
			return BK_GRAIN_MONTH;
		case DTK_QUARTER:
			return BK_GRAIN_QUARTER;
		case DTK_YEAR:
		case DTK_DECADE:
		case DTK_CENTURY:
		case DTK_MILLENNIUM:
			return BK_GRAIN_YEAR;
		default:
			return BK_GRAIN_NONE;
	}
}

/* Quoted text may look like a pattern too. That only makes the grain finer than it need be. */
BkGrain
bk_grain_of_format(const text *format)
{
	static const struct
	{
		const char *letters;
		BkGrain grain;
	} patterns[] = {
		{"MS", BK_GRAIN_NONE},   {"US", BK_GRAIN_NONE},   {"FF", BK_GRAIN_NONE},
		{"SS", BK_GRAIN_SECOND}, {"MI", BK_GRAIN_MINUTE}, {"HH", BK_GRAIN_HOUR},
		{"AM", BK_GRAIN_HOUR},   {"PM", BK_GRAIN_HOUR},   {".M.", BK_GRAIN_HOUR},
		{"D", BK_GRAIN_DAY},     {"W", BK_GRAIN_DAY},     {"I", BK_GRAIN_DAY},
		{"J", BK_GRAIN_DAY},
	};
	const char *capitals = asc_toupper(VARDATA_ANY(format), VARSIZE_ANY_EXHDR(format));

	for (Size i = 0; i < lengthof(patterns); i++)
		if (strstr(capitals, patterns[i].letters) != NULL)
			return patterns[i].grain;
	return BK_GRAIN_MONTH;
}

int64
bk_grain_length(BkGrain grain)
{
	static const int64 lengths[] = {1,
									USECS_PER_SEC,
									USECS_PER_MINUTE,
									USECS_PER_HOUR,
									USECS_PER_DAY,
									7 * USECS_PER_DAY,
									31 * USECS_PER_DAY,
									92 * USECS_PER_DAY,
									366 * USECS_PER_DAY};

	return lengths[grain];
}

/* Months count from 0, and 12 is January of the next year. */
static Timestamp
start_of_month(int year, int month)
{
	return (date2j(year + month / MONTHS_PER_YEAR, month % MONTHS_PER_YEAR + 1, 1) -
			POSTGRES_EPOCH_JDATE) *
		   USECS_PER_DAY;
}

void
bk_grain_edges(BkGrain grain, Timestamp time, Timestamp edges[2])
{
	int months = grain == BK_GRAIN_MONTH ? 1 : grain == BK_GRAIN_QUARTER ? 3 : MONTHS_PER_YEAR;
	int year, month, day;

	bk_bin_edges(bk_grain_length(grain < BK_GRAIN_MONTH ? grain : BK_GRAIN_DAY), BK_WEEK_ORIGIN,
				 time, edges);
	if (grain < BK_GRAIN_MONTH)
		return;
	j2date((int) (edges[0] / USECS_PER_DAY) + POSTGRES_EPOCH_JDATE, &year, &month, &day);
	month = (month - 1) / months * months;
	edges[0] = start_of_month(year, month);
	edges[1] = start_of_month(year, month + months);
}
