/*
 * Parses day windows:
 *
 *   window = "[" length "]" | ( "[" | "(" ) [ bound ] "," [ bound ] ( "]" | ")" )
 *   length = number ( "d" | "day" | "days" | "w" | "week" | "weeks" )
 *   bound  = date | length | "today" | "yesterday" | "tomorrow" | "infinity" | "-infinity"
 *
 * A length as a bound is the first day of a window that long. Dates are not left to the server,
 * which would drop a time of day and read 01.03.2026 by DateStyle.
 */
#include "prelude.h"

#include "utils/datetime.h"

#include "audience/segment/window.h"
#include "common/value.h"

#define EARLIEST_DAY (DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE)
#define LATEST_DAY (DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1)
#define DIGITS "0123456789"

typedef struct Bound
{
	bool is_given;
	bool is_from_today;
	int64 day;
} Bound;

/* Some of the expression, with no white space at its ends, and where it stands. */
typedef struct Piece
{
	char *text;
	const char *where;
} Piece;

static Piece
piece_between(const char *start, const char *end)
{
	start = bk_skip_space(start);
	while (end > start && !IS_HIGHBIT_SET(end[-1]) && isspace((unsigned char) end[-1]))
		end--;
	if (end - start >= 2 && *start == '"' && end[-1] == '"')
		return (Piece){pnstrdup(start + 1, end - start - 2), start};
	return (Piece){pnstrdup(start, end - start), start};
}

/* The number of days in a length such as 7d or 2 weeks, or 0 if it is no length. */
static int64
parse_length(const BkLexer *lexer, Piece piece)
{
	const char *unit = piece.text + strspn(piece.text, DIGITS);
	bool is_weeks = bk_is_word(unit, "w") || bk_is_word(unit, "week") || bk_is_word(unit, "weeks");

	if (unit == piece.text ||
		!(is_weeks || bk_is_word(unit, "d") || bk_is_word(unit, "day") || bk_is_word(unit, "days")))
		return 0;

	int64 number = strtoll(piece.text, NULL, 10);

	if (number < 1 || number > PG_INT32_MAX)
		bk_segment_error(
			lexer->text, piece.where,
			(BkSegmentFault){ERRCODE_INVALID_PARAMETER_VALUE, "invalid length",
							 .detail = psprintf("It must be between 1 and %d.", PG_INT32_MAX)});
	return is_weeks ? number * BK_DAYS_PER_WEEK : number;
}

/* Reads 2026-03-01, 2026/3/1, 2026.03.01 or 20260301. */
static bool
parse_date_fields(const char *text, int fields[3])
{
	Size year_digits = strspn(text, DIGITS);
	char separator = text[year_digits];

	if (year_digits == 8 && separator == '\0')
	{
		int number = (int) strtol(text, NULL, 10);

		fields[0] = number / 10000;
		fields[1] = number / 100 % 100;
		fields[2] = number % 100;
		return true;
	}
	if (year_digits < 4 || year_digits > 7 || separator == '\0' || !strchr("-/.", separator))
		return false;
	for (int i = 0; i < 3; i++)
	{
		Size digits = strspn(text, DIGITS);

		if (digits == 0 || (i > 0 && digits > 2) || text[digits] != (i < 2 ? separator : '\0'))
			return false;
		fields[i] = (int) strtol(text, NULL, 10);
		text += digits + 1;
	}
	return true;
}

static int64
parse_date(const BkLexer *lexer, Piece piece)
{
	int date[3];

	if (!parse_date_fields(piece.text, date))
		bk_segment_error(
			lexer->text, piece.where,
			(BkSegmentFault){ERRCODE_INVALID_DATETIME_FORMAT,
							 psprintf("invalid date \"%s\"", piece.text),
							 "A bound is a whole day with its year first, and has no time of day.",
							 "Write it as in 2026-03-01, today, yesterday or 30d."});
	if (date[0] < 1 || date[0] >= JULIAN_MAXYEAR || date[1] < 1 || date[1] > MONTHS_PER_YEAR ||
		date[2] < 1 || date[2] > day_tab[isleap(date[0])][date[1] - 1])
		bk_segment_error(
			lexer->text, piece.where,
			(BkSegmentFault){ERRCODE_DATETIME_FIELD_OVERFLOW,
							 .what = psprintf("date \"%s\" is out of range", piece.text)});
	return date2j(date[0], date[1], date[2]) - POSTGRES_EPOCH_JDATE;
}

static const Bound *
named_bound(const char *text)
{
	static const struct
	{
		const char *word;
		Bound bound;
	} names[] = {{"", {0}},
				 {"today", {true, true, 0}},
				 {"yesterday", {true, true, -1}},
				 {"tomorrow", {true, true, 1}},
				 {"infinity", {true, false, DATEVAL_NOEND}},
				 {"-infinity", {true, false, DATEVAL_NOBEGIN}}};

	for (Size i = 0; i < lengthof(names); i++)
		if (bk_is_word(text, names[i].word))
			return &names[i].bound;
	return NULL;
}

static Bound
parse_bound(const BkLexer *lexer, Piece piece)
{
	const Bound *named = named_bound(piece.text);

	if (named != NULL)
		return *named;

	int64 length = parse_length(lexer, piece);

	return (Bound){true, length > 0, length > 0 ? 1 - length : parse_date(lexer, piece)};
}

bool
bk_starts_day_range(const char *text)
{
	const char *comma = text + 1 + strcspn(text + 1, ",()[]");

	if (*comma != ',')
		return false;

	const char *bound = piece_between(text + 1, comma).text;

	return isdigit((unsigned char) *bound) || named_bound(bound) != NULL;
}

static BkDayWindow
parse_range(const BkLexer *lexer, const char *open, const char *comma, const char *close)
{
	Bound lower = parse_bound(lexer, piece_between(open + 1, comma));
	Bound upper = parse_bound(lexer, piece_between(comma + 1, close));
	BkDayWindow window = BK_NO_WINDOW;

	if (lower.is_given && upper.is_given && lower.is_from_today == upper.is_from_today &&
		lower.day > upper.day)
		bk_segment_error(lexer->text, open,
						 (BkSegmentFault){ERRCODE_DATA_EXCEPTION, "window ends before it starts",
										  NULL, "Put the earlier bound first, as in [60d,30d)."});
	if (lower.is_given)
		(lower.is_from_today ? &window.from_today : &window.dates)->first =
			lower.day + (*open == '(');
	if (upper.is_given)
		(upper.is_from_today ? &window.from_today : &window.dates)->last =
			upper.day - (*close == ')');
	return window;
}

bool
bk_parse_window(BkLexer *lexer, BkDayWindow *window)
{
	const char *open = bk_skip_space(lexer->at);

	if (*open != '[' && *open != '(')
		return false;

	const char *close = open + strcspn(open, "])");
	const char *comma = *close != '\0' ? memchr(open, ',', close - open) : NULL;

	if (comma == NULL && *open == '(')
		return false;
	if (comma != NULL)
		*window = parse_range(lexer, open, comma, close);
	else
	{
		int64 length = *close == ']' ? parse_length(lexer, piece_between(open + 1, close)) : 0;

		if (length == 0)
			bk_segment_syntax_error(
				lexer, open, "Expected a window such as [7d], [2w] or [2026-03-01,2026-03-08).",
				NULL);
		*window = (BkDayWindow){BK_ALL_DAYS, {1 - length, 0}};
	}
	lexer->at = close + 1;
	return true;
}

static BkDaySpan
span_overlap(BkDaySpan a, BkDaySpan b)
{
	return (BkDaySpan){Max(a.first, b.first), Min(a.last, b.last)};
}

BkDayWindow
bk_window_overlap(BkDayWindow a, BkDayWindow b)
{
	return (BkDayWindow){span_overlap(a.dates, b.dates), span_overlap(a.from_today, b.from_today)};
}

BkDaySpan
bk_window_dates(BkDayWindow window, DateADT today)
{
	BkDaySpan relative = window.from_today;

	if (bk_window_needs_today(window) && DATE_NOT_FINITE(today))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("cannot count days back from an infinite date"));

	/* No number of days back reaches -infinity. */
	if (relative.first != PG_INT64_MIN)
		relative.first = Max(relative.first + today, EARLIEST_DAY);
	if (relative.last != PG_INT64_MAX)
		relative.last = Max(relative.last + today, DATEVAL_NOBEGIN);
	return span_overlap(span_overlap(window.dates, relative),
						(BkDaySpan){DATEVAL_NOBEGIN, DATEVAL_NOEND});
}

DateADT
bk_date_at_least(int64 day)
{
	return day <= DATEVAL_NOBEGIN ? DATEVAL_NOBEGIN
		   : day > LATEST_DAY     ? DATEVAL_NOEND
								  : (DateADT) Max(day, EARLIEST_DAY);
}

DateADT
bk_date_at_most(int64 day)
{
	return day >= DATEVAL_NOEND ? DATEVAL_NOEND
		   : day < EARLIEST_DAY ? DATEVAL_NOBEGIN
								: (DateADT) Min(day, LATEST_DAY);
}
