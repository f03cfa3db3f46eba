/* Following a time through the steps of a chain. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/rangetypes.h"
#include "utils/timestamp.h"

#include "scan/time/grain.h"
#include "scan/time/spans.h"
#include "scan/time/zone.h"

#include <math.h>

#define LONGEST_SHIFT (100000 * USECS_PER_DAY)
#define UNIX_EPOCH ((int64) (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)

/* A quotient that is just short of a whole number may be rounded up to it. */
#define ROUNDING_MARGIN 1000

/* A step with the values of its arguments. */
typedef struct Step
{
	const BkStep *written;
	List *arguments; /* ExprStates */
	bool is_known;   /* otherwise anything may change at any time */
	BkZone zone;
	BkGrain grain;
	int64 days;  /* of an interval */
	int64 width; /* of a bin, or the rest of an interval */
	Timestamp origin;
	Timestamp bounds[2];
} Step;

struct BkSpanFinder
{
	List *chains; /* of Steps */
	bool is_date;
};

BkSpanFinder *
bk_span_finder(const List *chains, Oid type, PlanState *parent)
{
	BkSpanFinder *finder = palloc(sizeof(BkSpanFinder));
	ListCell *chain, *item;

	*finder = (BkSpanFinder){NIL, getBaseType(type) == DATEOID};
	foreach (chain, chains)
	{
		List *steps = NIL;

		foreach (item, (List *) lfirst(chain))
		{
			Step *step = palloc0(sizeof(Step));

			step->written = lfirst(item);
			step->arguments = ExecInitExprList(step->written->arguments, parent);
			steps = lappend(steps, step);
		}
		finder->chains = lappend(finder->chains, steps);
	}
	return finder;
}

static bool
is_usual(Timestamp time)
{
	return time >= BK_EARLIEST_TIME && time <= BK_LATEST_TIME;
}

static Oid
argument_type(const Step *step, int place)
{
	return getBaseType(exprType(list_nth(step->written->arguments, place)));
}

static bool
read_interval(Datum value, int64 *days, int64 *rest)
{
	const Interval *interval = DatumGetIntervalP(value);

	*days = interval->day;
	*rest = interval->time;
	return interval->month == 0 && *days > -LONGEST_SHIFT / USECS_PER_DAY &&
		   *days < LONGEST_SHIFT / USECS_PER_DAY && *rest > -LONGEST_SHIFT && *rest < LONGEST_SHIFT;
}

static bool
read_length(Datum value, int64 *length)
{
	int64 days;

	if (!read_interval(value, &days, length))
		return false;
	*length += days * USECS_PER_DAY;
	return true;
}

static bool
read_bucket(Step *step, const Datum *values)
{
	const Interval *width = DatumGetIntervalP(values[0]);
	int64 offset = 0;

	step->grain = BK_GRAIN_NONE;
	step->origin = BK_WEEK_ORIGIN;
	if (width->month != 0)
	{
		step->grain = BK_GRAIN_MONTH;
		return list_length(step->arguments) == 1;
	}
	if (list_length(step->arguments) > 1 && argument_type(step, 1) != INTERVALOID)
		step->origin = DatumGetTimestamp(values[1]);
	else if (list_length(step->arguments) > 1 && !read_length(values[1], &offset))
		return false;
	step->origin += offset;
	return read_length(values[0], &step->width) && step->width > 0 && is_usual(step->origin);
}

static bool
read_divisor(Step *step, const Datum *values)
{
	double seconds =
		step->arguments == NIL ? 1
		: argument_type(step, 0) == FLOAT8OID
			? DatumGetFloat8(values[0])
			: DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, values[0]));

	if (!(seconds >= 1 && seconds <= PG_INT32_MAX && seconds == rint(seconds)))
		return false;
	step->width = (int64) seconds * USECS_PER_SEC;
	step->origin = UNIX_EPOCH;
	return step->arguments == NIL || argument_type(step, 0) == FLOAT8OID ||
		   DatumGetInt32(DirectFunctionCall1(numeric_min_scale, values[0])) == 0;
}

/* A bound far from the usual times divides none of them. */
static Timestamp
bound_of(const Step *step, Datum value, Oid type)
{
	int128 exact = type == DATEOID ? (int128) DatumGetDateADT(value) * USECS_PER_DAY
								   : DatumGetTimestamp(value);
	BkSteadyTime bound = {.time = (Timestamp) Min(Max(exact, BK_EARLIEST_TIME - LONGEST_SHIFT),
												  BK_LATEST_TIME + LONGEST_SHIFT)};

	if (step->written->has_zone && type != TIMESTAMPTZOID)
		bk_shift_to_utc((BkZone){.rules = session_timezone}, &bound);
	return bound.time;
}

static void
read_range(Step *step, Datum value)
{
	const RangeType *range = DatumGetRangeTypeP(value);
	Oid type = step->written->has_zone ? TIMESTAMPTZOID : TIMESTAMPOID;
	RangeBound ends[2];
	bool is_empty;

	range_deserialize(lookup_type_cache(RangeTypeGetOid(range), TYPECACHE_RANGE_INFO), range,
					  &ends[0], &ends[1], &is_empty);
	for (int i = 0; i < 2; i++)
		step->bounds[i] = bound_of(
			step, is_empty || ends[i].infinite ? TimestampGetDatum(DT_NOEND) : ends[i].val, type);
}

/* Returns whether the step can be followed with these values. */
static bool
read_arguments(Step *step, const Datum *values)
{
	switch (step->written->kind)
	{
		case BK_STEP_TO_LOCAL:
		case BK_STEP_TO_UTC:
			return step->arguments == NIL || bk_zone_named(DatumGetTextPP(values[0]), &step->zone);
		case BK_STEP_ADD:
		case BK_STEP_SUBTRACT:
			return read_interval(values[0], &step->days, &step->width);
		case BK_STEP_DATE:
			step->grain = BK_GRAIN_DAY;
			return true;
		case BK_STEP_TRUNCATE:
		case BK_STEP_FIELD:
			step->grain = bk_grain_of_unit(DatumGetTextPP(values[0]),
										   step->written->kind == BK_STEP_TRUNCATE);
			return step->grain != BK_GRAIN_NONE;
		case BK_STEP_FORMAT:
			step->grain = bk_grain_of_format(DatumGetTextPP(values[0]));
			return step->grain != BK_GRAIN_NONE;
		case BK_STEP_BIN:
			step->origin = DatumGetTimestamp(values[1]);
			return read_length(values[0], &step->width) && step->width > 0 &&
				   is_usual(step->origin);
		case BK_STEP_BUCKET:
			return read_bucket(step, values);
		case BK_STEP_EPOCH:
			return read_divisor(step, values);
		case BK_STEP_COMPARE:
			step->bounds[0] = step->bounds[1] = bound_of(step, values[0], argument_type(step, 0));
			return true;
		case BK_STEP_WITHIN_RANGE:
			read_range(step, values[0]);
			return true;
	}
	pg_unreachable();
}

static void
prepare_step(Step *step, ExprContext *context)
{
	Datum values[2] = {0};
	bool has_null = false;
	ListCell *item;

	foreach (item, step->arguments)
	{
		bool is_null;

		values[foreach_current_index(item)] = ExecEvalExpr(lfirst(item), context, &is_null);
		has_null |= is_null;
	}
	step->zone = (BkZone){.rules = session_timezone};

	/* A comparison with NULL is NULL at all times. */
	step->bounds[0] = step->bounds[1] = BK_LATEST_TIME + 1;
	step->is_known =
		has_null ? step->written->kind >= BK_STEP_COMPARE : read_arguments(step, values);
}

void
bk_span_finder_prepare(BkSpanFinder *finder, ExprContext *context)
{
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	ListCell *chain, *item;

	foreach (chain, finder->chains)
		foreach (item, (List *) lfirst(chain))
			prepare_step(lfirst(item), context);
	MemoryContextSwitchTo(caller);
}

/* Days are added to the local time of a timestamptz, and the rest to the instant. */
static void
add_interval(const Step *step, int sign, BkSteadyTime *steady)
{
	bool is_local = step->written->has_zone && step->days != 0;

	if (is_local)
		bk_shift_to_local(step->zone, steady);
	steady->time += sign * step->days * USECS_PER_DAY;
	if (is_local)
		bk_shift_to_utc(step->zone, steady);
	steady->time += sign * step->width;
}

static void
cut(const Step *step, BkSteadyTime *steady)
{
	Timestamp edges[2];

	if (step->grain != BK_GRAIN_NONE)
		bk_grain_edges(step->grain, steady->time, edges);
	else
		bk_bin_edges(step->width, step->origin, steady->time, edges);
	bk_stop_at(steady, edges[0]);
	bk_stop_at(steady, edges[1]);

	/* Older servers give the first instant of a bin before the origin to the bin before that. */
	if (step->written->kind == BK_STEP_BIN && edges[0] < step->origin)
		bk_stop_at(steady, edges[0] + 1);
	if (step->written->kind != BK_STEP_EPOCH)
		return;
	bk_stop_at(steady, edges[1] - ROUNDING_MARGIN);
	if (steady->time >= edges[1] - ROUNDING_MARGIN)
		steady->back = steady->forward = 0;
}

static void
follow(const Step *step, BkSteadyTime *steady)
{
	switch (step->written->kind)
	{
		case BK_STEP_TO_LOCAL:
			bk_shift_to_local(step->zone, steady);
			break;
		case BK_STEP_TO_UTC:
			bk_shift_to_utc(step->zone, steady);
			break;
		case BK_STEP_ADD:
		case BK_STEP_SUBTRACT:
			add_interval(step, step->written->kind == BK_STEP_ADD ? 1 : -1, steady);
			break;
		case BK_STEP_COMPARE:
		case BK_STEP_WITHIN_RANGE:
			for (int i = 0; i < 4; i++)
				bk_stop_at(steady, step->bounds[i / 2] + i % 2);
			break;
		default:
			cut(step, steady);
	}
}

BkSpan
bk_steady_span(const BkSpanFinder *finder, int64 time)
{
	BkSteadyTime steady = {.back = PG_INT64_MAX, .forward = PG_INT64_MAX};
	ListCell *chain, *item;

	if (finder->is_date || !is_usual(time))
		return (BkSpan){time, time};
	steady.time = time;
	bk_stop_at(&steady, BK_EARLIEST_TIME);
	bk_stop_at(&steady, BK_LATEST_TIME + 1);
	foreach (chain, finder->chains)
	{
		steady.time = time;
		foreach (item, (List *) lfirst(chain))
		{
			if (!((Step *) lfirst(item))->is_known || !is_usual(steady.time))
				return (BkSpan){time, time};
			bk_stop_at(&steady, BK_EARLIEST_TIME);
			bk_stop_at(&steady, BK_LATEST_TIME + 1);
			follow(lfirst(item), &steady);
		}
	}
	return (BkSpan){time - steady.back, time + steady.forward};
}
