/*
 * bitkit_retention. A cohort is those who started in a period, less everyone who started before.
 * Each row of the report is a cohort's intersection with those who returned in one period.
 */
#include "prelude.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "audience/retention/activity.h"
#include "audience/segment/today.h"
#include "roaring/format/format.h"

/* The keys of the chunks that hold negative ids, in 32 bits and then in 64. */
#define FIRST_NEGATIVE_KEY 0x8000
#define SIGN_EXTENSION UINT64CONST(0xFFFFFFFF0000)

enum
{
	ARG_SOURCE,
	ARG_START_TAG,
	ARG_RETURN_TAG,
	ARG_PERIOD,
	ARG_AS_OF,
	ARG_KEYS,
	ARG_PERIODS,
	ARG_OR_LATER
};

typedef struct Returners
{
	int32 period;
	BkSet members;
} Returners;

typedef struct Report
{
	BkPeriodUnit unit;
	BkWidth width;
	int32 current_period;
	int32 periods;
	bool or_later;
	Returners *returns; /* in order; with or_later, each includes those that follow it */
	int return_count;
	Tuplestorestate *rows;
	TupleDesc layout;
	MemoryContext row_memory;
} Report;

static void
find_returners(Report *report, const List *activity)
{
	report->return_count = list_length(activity);
	report->returns = palloc(report->return_count * sizeof(Returners));
	for (int i = report->return_count - 1; i >= 0; i--)
	{
		BkActivity *period = list_nth(activity, i);
		BkSet members = bk_union_members(&period->members);

		if (report->or_later && i + 1 < report->return_count)
			members = bk_set_combine(BK_OR, &members, &report->returns[i + 1].members);
		report->returns[i] = (Returners){period->period, members};
	}
}

static void
put_row(const Report *report, int32 cohort, int32 period, uint64 size, BkSet members)
{
	uint64 users = bk_set_count(&members);

	if (report->width == BK_WIDTH_32)
		for (int64 i = bk_set_seek(&members, 0, FIRST_NEGATIVE_KEY); i < members.length; i++)
			members.chunks[i].key |= SIGN_EXTENSION;

	Datum values[] = {DateADTGetDatum(bk_period_start(report->unit, cohort)),
					  Int32GetDatum(period),
					  Int64GetDatum((int64) size),
					  Int64GetDatum((int64) users),
					  Float8GetDatum((double) users / (double) size),
					  PointerGetDatum(bk_set_flatten(&members, BK_WIDTH_64, BK_FORMS_SMALLEST))};
	bool nulls[lengthof(values)] = {0};

	Assert(report->layout->natts == lengthof(values));
	tuplestore_putvalues(report->rows, report->layout, values, nulls);
}

static void
put_cohort(const Report *report, int32 cohort, const BkSet *people)
{
	int32 last = Min(report->periods, report->current_period - cohort);
	uint64 size = bk_set_count(people);
	const Returners *next = report->returns;
	const Returners *end = next + report->return_count;
	MemoryContext caller = MemoryContextSwitchTo(report->row_memory);

	for (int32 period = 0; period <= last; period++)
	{
		CHECK_FOR_INTERRUPTS();
		while (next < end && next->period < cohort + period)
			next++;
		put_row(report, cohort, period, size,
				next < end && (report->or_later || next->period == cohort + period)
					? bk_set_combine(BK_AND, people, &next->members)
					: (BkSet){0});
		MemoryContextReset(report->row_memory);
	}
	MemoryContextSwitchTo(caller);
}

static void
put_cohorts(const Report *report, const List *starts)
{
	BkAccumulator started;
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit cohort", ALLOCSET_DEFAULT_SIZES);
	ListCell *item;

	bk_accumulator_init(&started, BK_OR);
	foreach (item, starts)
	{
		MemoryContext caller = MemoryContextSwitchTo(memory);
		BkActivity *period = lfirst(item);

		period->members.memory = memory;

		BkSet starters = bk_union_members(&period->members);
		BkSet again = bk_accumulator_overlap(&started, &starters);
		BkSet cohort = bk_set_combine(BK_ANDNOT, &starters, &again);

		bk_accumulator_add(&started, &cohort);
		if (cohort.length > 0 && period->period != BK_PERIOD_BEFORE_ALL)
			put_cohort(report, period->period, &cohort);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(memory);
	}
}

static void
begin_result(FunctionCallInfo fcinfo, Report *report)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	if (result == NULL || !IsA(result, ReturnSetInfo) || !(result->allowedModes & SFRM_Materialize))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("set-valued function called in context that cannot accept a set"));

	MemoryContext caller = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);

	(void) get_call_result_type(fcinfo, NULL, &report->layout);
	report->rows =
		tuplestore_begin_heap(result->allowedModes & SFRM_Materialize_Random, false, work_mem);
	result->returnMode = SFRM_Materialize;
	result->setResult = report->rows;
	result->setDesc = report->layout;
	MemoryContextSwitchTo(caller);
}

static void
make_report(FunctionCallInfo fcinfo, Report *report)
{
	BkSegmentSource *source =
		bk_segment_source(PG_GETARG_OID(ARG_SOURCE), fcinfo->flinfo->fn_oid, BK_WIDTH_32,
						  PG_ARGISNULL(ARG_KEYS) ? NULL : PG_GETARG_JSONB_P(ARG_KEYS));

	if (!bk_source_has_days(source))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("segment source \"%s\" has no column \"day\"", source->name));

	BkTag *start = bk_retention_tag(source, TextDatumGetCString(PG_GETARG_DATUM(ARG_START_TAG)));
	BkTag *back = bk_retention_tag(source, TextDatumGetCString(PG_GETARG_DATUM(ARG_RETURN_TAG)));
	DateADT today =
		bk_source_today(source, bk_as_of_argument(fcinfo, ARG_AS_OF), list_make2(start, back));

	if (DATE_NOT_FINITE(today))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("as_of must be a finite date"));

	List *starts = bk_read_activity(source, start, report->unit, today);

	report->width = source->bitmap.width;
	report->current_period = bk_period_of(report->unit, today);
	report->row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit retention row", ALLOCSET_DEFAULT_SIZES);
	find_returners(report, bk_read_activity(source, back, report->unit, today));
	put_cohorts(report, starts);
}

BK_FUNCTION(bk_bitkit_retention)
{
	static const char *const required[] = {"source", "start_tag", "return_tag", "period"};

	for (int i = 0; i < (int) lengthof(required); i++)
		if (PG_ARGISNULL(i))
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("%s must not be null", required[i]));

	Report report = {.unit = bk_period_unit(TextDatumGetCString(PG_GETARG_DATUM(ARG_PERIOD))),
					 .periods =
						 PG_ARGISNULL(ARG_PERIODS) ? PG_INT32_MAX : PG_GETARG_INT32(ARG_PERIODS),
					 .or_later = !PG_ARGISNULL(ARG_OR_LATER) && PG_GETARG_BOOL(ARG_OR_LATER)};

	if (report.periods < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("periods must be at least 0, not %d", report.periods));
	begin_result(fcinfo, &report);

	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit retention", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);

	make_report(fcinfo, &report);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	return (Datum) 0;
}
