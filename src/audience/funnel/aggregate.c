/*
 * rb_funnel_agg.
 *
 * It has no combine function. No summary of some of an id's events is exact, so a partial state
 * would be all of a worker's events in one value, which could neither spill nor pass 1 GB.
 */
#include "prelude.h"

#include "utils/array.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "audience/bitmap_array.h"
#include "audience/funnel/init.h"
#include "audience/funnel/limits.h"
#include "audience/funnel/log.h"
#include "audience/funnel/reached.h"
#include "common/builder.h"
#include "common/large_result.h"
#include "roaring/sql/datum.h"

typedef enum Argument
{
	ARG_STATE,
	ARG_ID,
	ARG_AT,
	ARG_STEPS,
	ARG_WITHIN
} Argument;

typedef struct Funnel
{
	BkEventLog log;
	uint64 within;
	int step_count; /* 0 until a row is not skipped */
} Funnel;

static inline Datum
within_argument(FunctionCallInfo fcinfo)
{
	if (unlikely(PG_ARGISNULL(ARG_WITHIN)))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("\"within\" of a funnel must not be null"),
				errhint("Leave the argument out to have no limit."));
	return PG_GETARG_DATUM(ARG_WITHIN);
}

static inline uint64
within_number(FunctionCallInfo fcinfo)
{
	int64 within = DatumGetInt64(within_argument(fcinfo));

	if (unlikely(within < 0))
		bk_refuse_negative_within();
	return within;
}

static inline uint64
within_microseconds(FunctionCallInfo fcinfo)
{
	return bk_within_microseconds(DatumGetIntervalP(within_argument(fcinfo)));
}

static __attribute__((noreturn)) void
varies_in_group(const char *what)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s of a funnel must be the same for all rows of a group", what));
}

static pg_noinline void
set_step_count(Funnel *funnel, ArrayType *steps)
{
	int count = bk_checked_step_count(steps);

	if (funnel->step_count != 0)
		varies_in_group("the number of steps");
	funnel->step_count = count;
}

static inline uint32
step_bits(Funnel *funnel, ArrayType *steps)
{
	if (unlikely(ARR_NDIM(steps) != 1 || ARR_DIMS(steps)[0] != funnel->step_count))
		set_step_count(funnel, steps);

	const bool *value = (const bool *) ARR_DATA_PTR(steps);
	const bits8 *present = ARR_NULLBITMAP(steps);
	uint32 bits = 0;

	for (int i = 0; i < funnel->step_count; i++)
		if (present == NULL || present[i / BITS_PER_BYTE] >> i % BITS_PER_BYTE & 1)
			bits |= (uint32) *value++ << i;
	return bits;
}

static pg_noinline Funnel *
create_funnel(FunctionCallInfo fcinfo, uint64 within)
{
	MemoryContext memory = bk_aggregate_context(fcinfo);
	Funnel *funnel = MemoryContextAlloc(memory, sizeof(Funnel));

	*funnel = (Funnel){.log.memory = memory, .within = within};
	return funnel;
}

/* Both kinds of timestamp are a bigint of microseconds, and a date is widened to one of days. */
static pg_attribute_always_inline void
add_event(Funnel *funnel, BkWidth width, Datum id, Datum at, Datum steps)
{
	BkEvent event = {.id = bk_checked_member(DatumGetInt64(id), width),
					 .time = bk_event_time(DatumGetInt64(at)),
					 .what = step_bits(funnel, DatumGetArrayTypeP(steps))};

	if (event.what != 0)
		bk_event_log_add(&funnel->log, event);
}

static pg_attribute_always_inline Datum
add_row(FunctionCallInfo fcinfo, BkWidth width, uint64 within)
{
	Funnel *funnel = PG_ARGISNULL(ARG_STATE) ? create_funnel(fcinfo, within)
											 : (Funnel *) PG_GETARG_POINTER(ARG_STATE);

	if (unlikely(within != funnel->within))
		varies_in_group("\"within\"");
	if (!PG_ARGISNULL(ARG_ID) && !PG_ARGISNULL(ARG_AT) && !PG_ARGISNULL(ARG_STEPS))
		add_event(funnel, width, PG_GETARG_DATUM(ARG_ID), PG_GETARG_DATUM(ARG_AT),
				  PG_GETARG_DATUM(ARG_STEPS));
	PG_RETURN_POINTER(funnel);
}

BK_ROARING_FUNCTION(bk_rb_funnel_trans, bk_rb64_funnel_trans)
{
	return add_row(fcinfo, width,
				   PG_NARGS() > ARG_WITHIN ? within_number(fcinfo) : BK_NO_TIME_LIMIT);
}

BK_ROARING_FUNCTION(bk_rb_funnel_trans_interval, bk_rb64_funnel_trans_interval)
{
	return add_row(fcinfo, width, within_microseconds(fcinfo));
}

BK_ROARING_FUNCTION(bk_rb_funnel_trans_date, bk_rb64_funnel_trans_date)
{
	fcinfo->args[ARG_AT].value = Int64GetDatum(PG_GETARG_DATEADT(ARG_AT));
	return add_row(fcinfo, width,
				   PG_NARGS() > ARG_WITHIN ? within_microseconds(fcinfo) / USECS_PER_DAY
										   : BK_NO_TIME_LIMIT);
}

BK_ROARING_FUNCTION(bk_rb_funnel_final, bk_rb64_funnel_final)
{
	Funnel *funnel = (Funnel *) PG_GETARG_POINTER(ARG_STATE);
	BkReached reached;

	if (funnel->step_count == 0)
		PG_RETURN_NULL();
	bk_reached_begin(&reached, funnel->step_count, funnel->within);
	bk_event_log_read(&funnel->log, bk_reached_consume, &reached);
	bk_reached_end(&reached);
	return bk_final_result(fcinfo, bk_bitmap_array(fcinfo, reached.ids, funnel->step_count, width));
}

static pg_attribute_always_inline void
add_rows(Datum state, const BkRows *rows, BkWidth width)
{
	for (int row = 0; row < rows->count; row++)
		add_event((Funnel *) DatumGetPointer(state), width, rows->columns[0][row],
				  rows->columns[1][row], rows->columns[2][row]);
}

static void
add_narrow_rows(Datum state, const BkRows *rows)
{
	add_rows(state, rows, BK_WIDTH_32);
}

static void
add_wide_rows(Datum state, const BkRows *rows)
{
	add_rows(state, rows, BK_WIDTH_64);
}

void
bk_funnel_aggregate_init(void)
{
	static const BkBuilder builders[] = {
		{bk_rb_funnel_trans, ARG_STEPS, .add_rows = add_narrow_rows},
		{bk_rb_funnel_trans_interval, ARG_STEPS, .add_rows = add_narrow_rows},
		{bk_rb_funnel_trans_date, ARG_STEPS, .add_rows = add_narrow_rows},
		{bk_rb64_funnel_trans_date, ARG_STEPS, .add_rows = add_wide_rows},
		{bk_rb64_funnel_trans, ARG_STEPS, .add_rows = add_wide_rows},
		{bk_rb64_funnel_trans_interval, ARG_STEPS, .add_rows = add_wide_rows},
	};

	bk_register_builders(builders, lengthof(builders));
}
