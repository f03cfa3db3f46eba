/*
 * The table's rows are read by their time alone. So a whole group that overlaps an edge must come
 * from the table too, or some of its rows would be counted twice.
 */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "rollup/answer/times.h"
#include "scan/time/zone.h"

/* No two zones differ by more, and no clock has gone back further. */
#define ZONE_MARGIN (26 * USECS_PER_HOUR)

/* A group that has more spans is read from the table. Each date is a span of its own. */
#define MOST_SPANS 16
#define MOST_DATES 366

typedef struct Range
{
	BkSpan span;
	bool is_edge;
} Range;

struct BkTimes
{
	const BkTimePlan *plan;
	const BkRollupQuery *query;
	int bounds_column;
	BkEvaluator *evaluator;
	BkSpanFinder *finder;
	List *cuts;
	BkExpression *bucket;
	List *lower_bounds;
	List *upper_bounds;
	NullableDatum *row;

	BkSpan wanted; /* no row outside it passes the conditions */
	BkSpan steady; /* the last span in which the cuts kept their values */
	Range *ranges;
	Size range_count;
	Size range_room;
	BkSpan *edges;
	int edge_count;
};

BkTimes *
bk_times_create(const BkTimePlan *plan, const BkRollupQuery *query, BkEvaluator *evaluator)
{
	BkTimes *times = palloc(sizeof(BkTimes));
	List *chains = NIL;
	ListCell *item;

	*times =
		(BkTimes){plan,
				  query,
				  ((BkTimeColumn *) list_nth(query->times, plan->column))->first_column,
				  evaluator,
				  .bucket = plan->bucket ? bk_expression_compile(evaluator, plan->bucket) : NULL,
				  ExecInitExprList(plan->lower_bounds, evaluator->parent),
				  ExecInitExprList(plan->upper_bounds, evaluator->parent),
				  palloc0((query->key_count + 1) * sizeof(NullableDatum))};
	foreach (item, plan->cuts)
	{
		times->cuts = lappend(times->cuts, bk_expression_compile(evaluator, lfirst(item)));
		if (plan->type != DATEOID)
			chains = lappend(chains, bk_chain_of(lfirst(item)));
	}
	times->finder = bk_span_finder(chains, plan->type, evaluator->parent);
	return times;
}

static NullableDatum
value_at(BkTimes *times, BkExpression *expression, int64 time)
{
	HeapTupleHeader row = (HeapTupleHeader) times->row;

	times->row[times->query->key_count].value = Int64GetDatum(time);

	BkVector result = bk_expression_evaluate(expression, &(BkBatch){&row, .count = 1});

	return (NullableDatum){result.values[0], bk_vector_is_null(result, 0)};
}

static bool
is_usual(int128 time)
{
	return time > BK_EARLIEST_TIME + 2 * ZONE_MARGIN && time < BK_LATEST_TIME - 2 * ZONE_MARGIN;
}

/* Narrows one end of what is wanted. `outward` is -1 for the lower. */
static void
apply_bound(BkTimes *times, ExprState *bound, int64 outward, int64 *end)
{
	Oid column = times->plan->type, type = getBaseType(exprType((Node *) bound->expr));
	bool is_null;
	Datum value = ExecEvalExpr(bound, times->evaluator->context, &is_null);
	int128 time = type == DATEOID ? (int128) DatumGetDateADT(value) * USECS_PER_DAY
								  : DatumGetTimestamp(value);

	if (is_null || !is_usual(time) || (column == DATEOID && type != DATEOID))
		return;
	if (column == DATEOID)
		time = DatumGetDateADT(value);
	else if (column == TIMESTAMPTZOID && type != TIMESTAMPTZOID)
		time = DatumGetTimestampTz(
			DirectFunctionCall1(timestamp_timestamptz, TimestampGetDatum((Timestamp) time)));
	else if (column == TIMESTAMPOID && type == TIMESTAMPTZOID)
		time += outward * ZONE_MARGIN;
	*end = outward < 0 ? Max(*end, (int64) time) : Min(*end, (int64) time);
}

static List *
with_bucket_condition(BkTimes *times, List *conditions, int64 time, int16 strategy)
{
	if (times->bucket == NULL || !is_usual(time))
		return conditions;

	Oid type = TupleDescAttr(times->query->part_layout, times->plan->bucket_key)->atttypid;
	int64 margin = times->plan->type == DATEOID ? 0 : ZONE_MARGIN;
	BkKeyCondition *condition = palloc(sizeof(BkKeyCondition));

	*condition = (BkKeyCondition){
		times->plan->bucket_key,
		get_opfamily_member(lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf, type,
							type, strategy),
		.value = value_at(times, times->bucket,
						  time + (strategy == BTLessEqualStrategyNumber ? margin : -margin))};
	return lappend(conditions, condition);
}

List *
bk_times_start(BkTimes *times)
{
	ListCell *item;

	times->wanted = (BkSpan){PG_INT64_MIN, PG_INT64_MAX};
	times->steady = (BkSpan){1, 0};
	times->range_count = 0;
	times->ranges = palloc((times->range_room = 64) * sizeof(Range));
	bk_span_finder_prepare(times->finder, times->evaluator->context);
	foreach (item, times->lower_bounds)
		apply_bound(times, lfirst(item), -1, &times->wanted.first);
	foreach (item, times->upper_bounds)
		apply_bound(times, lfirst(item), 1, &times->wanted.last);
	return with_bucket_condition(
		times, with_bucket_condition(times, NIL, times->wanted.first, BTGreaterEqualStrategyNumber),
		times->wanted.last, BTLessEqualStrategyNumber);
}

static bool
keeps_value(BkTimes *times, BkExpression *cut, const int64 *starts, int count)
{
	NullableDatum first = value_at(times, cut, starts[0]);

	if (!first.isnull)
		first.value = datumCopy(first.value, cut->by_value, cut->length);
	for (int i = 1; i < count; i++)
	{
		NullableDatum later = value_at(times, cut, starts[i]);

		if (later.isnull != first.isnull ||
			(!first.isnull &&
			 !datum_image_eq(first.value, later.value, cut->by_value, cut->length)))
			return false;
	}
	return true;
}

/* A span may end where no value changes, such as at a change of the clocks. */
static bool
is_whole(BkTimes *times, BkTimeBounds bounds)
{
	int64 starts[MOST_DATES];
	int count = 1, most = times->plan->type == DATEOID ? MOST_DATES : MOST_SPANS;
	ListCell *item;

	if (bounds.least >= times->steady.first && bounds.greatest <= times->steady.last)
		return true;

	BkSpan all = bk_steady_span(times->finder, bounds.least);

	for (starts[0] = bounds.least; all.last < bounds.greatest; count++)
	{
		if (count == most || (times->plan->type == DATEOID && !IS_VALID_DATE(all.last + 1)))
			return false;
		starts[count] = all.last + 1;
		all.last = bk_steady_span(times->finder, starts[count]).last;
	}
	foreach (item, count > 1 ? times->cuts : NIL)
		if (!keeps_value(times, lfirst(item), starts, count))
			return false;
	times->steady = all;
	return true;
}

static int
compare_ranges(const void *a, const void *b)
{
	int64 left = ((const Range *) a)->span.first, right = ((const Range *) b)->span.first;

	return (left > right) - (left < right);
}

static bool
absorb(Range *into, Range other)
{
	if (other.span.first > into->span.last || other.span.last < into->span.first)
		return false;
	*into =
		(Range){{Min(into->span.first, other.span.first), Max(into->span.last, other.span.last)},
				into->is_edge || other.is_edge};
	return true;
}

static void
merge_ranges(BkTimes *times)
{
	Size kept = 0;

	qsort(times->ranges, times->range_count, sizeof(Range), compare_ranges);
	for (Size i = 0; i < times->range_count; i++)
		if (kept == 0 || !absorb(&times->ranges[kept - 1], times->ranges[i]))
			times->ranges[kept++] = times->ranges[i];
	times->range_count = kept;
}

static void
add_range(BkTimes *times, Range range)
{
	if (range.span.first > range.span.last ||
		(times->range_count > 0 && absorb(&times->ranges[times->range_count - 1], range)))
		return;
	if (times->range_count == times->range_room)
	{
		merge_ranges(times);
		times->range_room = Max(times->range_room, 2 * times->range_count);
		times->ranges = repalloc_huge(times->ranges, times->range_room * sizeof(Range));
	}
	times->ranges[times->range_count++] = range;
}

static BkSpan
wanted_part(const BkTimes *times, BkTimeBounds bounds)
{
	return (BkSpan){Max(bounds.least, times->wanted.first),
					Min(bounds.greatest, times->wanted.last)};
}

static bool
has_no_time(const BkTimes *times, const BkPart *parts)
{
	return times->plan->bucket_key >= 0 && parts->nulls[times->plan->bucket_key];
}

/* A NULL time leaves a group without bounds. */
bool
bk_times_survey(BkTimes *times, const BkPart *parts, int count)
{
	BkTimeBounds bounds = bk_time_bounds(parts, count, times->bounds_column);
	BkSpan span = wanted_part(times, bounds);

	if (bounds.least == PG_INT64_MIN && bounds.greatest == PG_INT64_MAX)
		return has_no_time(times, parts);
	if (span.first <= span.last)
		add_range(times, (Range){span, !is_whole(times, bounds)});
	return true;
}

int
bk_times_edges(BkTimes *times, const BkSpan **edges)
{
	merge_ranges(times);
	*edges = times->edges = palloc_extended(times->range_count * sizeof(BkSpan), MCXT_ALLOC_HUGE);
	times->edge_count = 0;
	for (Size i = 0; i < times->range_count; i++)
		if (times->ranges[i].is_edge)
			times->edges[times->edge_count++] = times->ranges[i].span;
	return times->edge_count;
}

static int
compare_to_edge(const void *time, const void *edge)
{
	return (*(const int64 *) time > ((const BkSpan *) edge)->last) -
		   (*(const int64 *) time < ((const BkSpan *) edge)->first);
}

/* Each group that was surveyed lies within one edge, or else is whole and outside them all. */
bool
bk_time_of_group(BkTimes *times, const BkPart *parts, int count, NullableDatum *time)
{
	BkTimeBounds bounds = bk_time_bounds(parts, count, times->bounds_column);
	BkSpan span = wanted_part(times, bounds);

	*time = (NullableDatum){Int64GetDatum(bounds.least), has_no_time(times, parts)};
	return time->isnull ||
		   (span.first <= span.last && bsearch(&span.first, times->edges, times->edge_count,
											   sizeof(BkSpan), compare_to_edge) == NULL);
}
