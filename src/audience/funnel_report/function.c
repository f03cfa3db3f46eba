/* bitkit_funnel: its arguments, and its rows. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "audience/funnel/limits.h"
#include "audience/funnel_report/people.h"
#include "audience/funnel_report/query.h"
#include "common/value.h"
#include "dictionary/functions.h"
#include "dictionary/numbers.h"
#include "roaring/format/format.h"

enum
{
	ARG_SOURCE,
	ARG_ID,
	ARG_AT,
	ARG_EVENT,
	ARG_STEPS,
	ARG_WITHIN,
	ARG_SINCE,
	ARG_UNTIL,
	ARG_KEYS,
	ARG_ORDERING,
	ARG_EXCLUDING,
	ARG_BREAKDOWN,
	ARG_DICTIONARY
};

enum
{
	OUT_LABEL,
	OUT_STEP,
	OUT_EVENT,
	OUT_USERS,
	OUT_RATE,
	OUT_MEDIAN_TIME,
	OUT_MEMBERS,
	OUT_COUNT
};

static char *
text_argument(FunctionCallInfo fcinfo, int argument)
{
	return PG_ARGISNULL(argument) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(argument));
}

/* Without its NULLs. */
static List *
names_in(ArrayType *array)
{
	ArrayIterator elements = array_create_iterator(array, 0, NULL);
	List *names = NIL;
	Datum name;
	bool is_null;

	while (array_iterate(elements, &name, &is_null))
		if (!is_null)
			names = lappend(names, TextDatumGetCString(name));
	return names;
}

static List *
steps_in(ArrayType *array)
{
	(void) bk_checked_step_count(array);
	if (array_contains_nulls(array))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a step of a funnel must not be null"));
	return names_in(array);
}

static BkOrdering
ordering_named(const char *name)
{
	if (name == NULL || bk_is_word(name, "ordered"))
		return BK_ORDERED;
	if (bk_is_word(name, "strict"))
		return BK_STRICT;
	if (!bk_is_word(name, "any"))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unknown ordering \"%s\" of a funnel", name),
				errhint("Use \"ordered\", \"strict\" or \"any\"."));
	return BK_ANY_ORDER;
}

static BkFunnelRequest
read_request(FunctionCallInfo fcinfo)
{
	static const char *const required[] = {"source", "id", "at", "event", "steps"};

	for (Size i = 0; i < lengthof(required); i++)
		if (PG_ARGISNULL(i))
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("\"%s\" of a funnel must not be null", required[i]));
	return (BkFunnelRequest){
		.source = PG_GETARG_OID(ARG_SOURCE),
		.id = text_argument(fcinfo, ARG_ID),
		.at = text_argument(fcinfo, ARG_AT),
		.event = text_argument(fcinfo, ARG_EVENT),
		.breakdown = text_argument(fcinfo, ARG_BREAKDOWN),
		.steps = steps_in(PG_GETARG_ARRAYTYPE_P(ARG_STEPS)),
		.excluded =
			PG_ARGISNULL(ARG_EXCLUDING) ? NIL : names_in(PG_GETARG_ARRAYTYPE_P(ARG_EXCLUDING)),
		.ordering = ordering_named(text_argument(fcinfo, ARG_ORDERING)),
		.within = PG_ARGISNULL(ARG_WITHIN)
					  ? BK_NO_TIME_LIMIT
					  : bk_within_microseconds(PG_GETARG_INTERVAL_P(ARG_WITHIN)),
		.since = PG_ARGISNULL(ARG_SINCE) ? DT_NOBEGIN : PG_GETARG_TIMESTAMPTZ(ARG_SINCE),
		.until = PG_ARGISNULL(ARG_UNTIL) ? DT_NOEND : PG_GETARG_TIMESTAMPTZ(ARG_UNTIL),
		.keys = PG_ARGISNULL(ARG_KEYS) ? NULL : PG_GETARG_JSONB_P(ARG_KEYS),
		.dictionary = PG_ARGISNULL(ARG_DICTIONARY) ? InvalidOid : PG_GETARG_OID(ARG_DICTIONARY),
	};
}

/* All keys are looked up together. A key that has no number is left out. */
static void
number_keys(BkFunnelSummary *summary, Oid dictionary_id)
{
	BkDictionary dictionary;
	ListCell *item;

	bk_dictionary_open_for(&dictionary, dictionary_id, summary->id_type, ACL_SELECT);

	BkKeyTable *keys = bk_key_table_create(bk_key_equality(dictionary.key_type), 1);
	int step_count = summary->rules->step_count;

	foreach (item, summary->steps)
		for (BkStepSummary *step = lfirst(item), *end = step + step_count; step < end; step++)
			while (step->keys.cursor < step->keys.len)
			{
				Datum batch[BK_BATCH_ROWS];
				uint32 places[BK_BATCH_ROWS];
				int count = 0;

				CHECK_FOR_INTERRUPTS();
				while (count < BK_BATCH_ROWS && step->keys.cursor < step->keys.len)
					batch[count++] = bk_read_key(&step->keys, summary->id_type);
				bk_key_table_add(keys, &(BkVector){batch, NULL}, count, places);
			}

	/* Each person is in one list, so the table has numbered them in this same order. */
	int32 *number = palloc(bk_key_table_count(keys) * sizeof(int32));

	bk_find_numbers(&dictionary, keys, GetActiveSnapshot(), number);
	bk_dictionary_close(&dictionary);
	foreach (item, summary->steps)
		for (BkStepSummary *step = lfirst(item), *end = step + step_count; step < end; step++)
			for (int64 i = 0; i < step->stopped; i++, number++)
				if (*number != 0)
					bk_accumulator_add_member(&step->ids,
											  bk_number_to_member(*number, BK_WIDTH_64));
}

/* Between two middle values it is their mean, as percentile_cont() has it. */
static Datum
median_of(BkPending *durations)
{
	Interval *median = palloc0(sizeof(Interval));

	if (durations->count == 0)
		return IntervalPGetDatum(median);
	bk_sort_uint64(durations->items, durations->count);

	uint64 low = durations->items[(durations->count - 1) / 2];
	uint64 microseconds = low + (durations->items[durations->count / 2] - low) / 2;

	median->day = (int32) (microseconds / USECS_PER_DAY);
	median->time = (int64) (microseconds % USECS_PER_DAY);
	return IntervalPGetDatum(median);
}

/* From the last step back, since each has the people of those after it. */
static List *
rows_of_label(const BkFunnelRequest *request, BkFunnelSummary *summary, uint32 label, TupleDesc row)
{
	BkStepSummary *steps = bk_summary_of_label(summary, label);
	NullableDatum name = bk_key_table_value(summary->labels, label, 0);
	int64 users = 0, started = 0;
	List *rows = NIL;

	for (int i = 0; i < list_length(request->steps); i++)
		started += steps[i].stopped;
	for (int i = list_length(request->steps) - 1; i >= 0; i--)
	{
		BkSet members = bk_accumulator_view(&steps[i].ids);

		CHECK_FOR_INTERRUPTS();
		users += steps[i].stopped;

		Datum values[OUT_COUNT] = {
			[OUT_LABEL] = name.value,
			[OUT_STEP] = Int32GetDatum(i + 1),
			[OUT_EVENT] = CStringGetTextDatum(list_nth(request->steps, i)),
			[OUT_USERS] = Int64GetDatum(users),
			[OUT_RATE] = Float8GetDatum((double) users / (double) Max(started, 1)),
			[OUT_MEDIAN_TIME] = median_of(&steps[i].durations),
			[OUT_MEMBERS] =
				PointerGetDatum(bk_set_flatten(&members, BK_WIDTH_64, BK_FORMS_SMALLEST))};
		bool nulls[OUT_COUNT] = {[OUT_LABEL] = name.isnull,
								 [OUT_EVENT] = request->ordering == BK_ANY_ORDER,
								 [OUT_RATE] = started == 0,
								 [OUT_MEDIAN_TIME] = users == 0,
								 [OUT_MEMBERS] = !bk_summary_has_members(summary)};

		rows = lcons(heap_form_tuple(row, values, nulls), rows);
		if (i > 0)
			bk_accumulator_add(&steps[i - 1].ids, &members);
	}
	return rows;
}

static int
compare_labels(const void *a, const void *b, void *summary)
{
	CHECK_FOR_INTERRUPTS();
	return bk_compare_labels(summary, *(const uint32 *) a, *(const uint32 *) b);
}

static List *
report_rows(const BkFunnelRequest *request, TupleDesc row)
{
	BkFunnelSummary *summary = bk_summarize_funnel(request);
	uint32 count = bk_key_table_count(summary->labels);
	uint32 *labels = palloc(count * sizeof(uint32));
	List *rows = NIL;

	if (summary->rules->lists_keys)
		number_keys(summary, request->dictionary);
	for (uint32 i = 0; i < count; i++)
		labels[i] = i;
	qsort_arg(labels, count, sizeof(uint32), compare_labels, summary);
	for (uint32 i = 0; i < count; i++)
		rows = list_concat(rows, rows_of_label(request, summary, labels[i], row));
	return rows;
}

BK_FUNCTION(bk_funnel_report)
{
	if (SRF_IS_FIRSTCALL())
	{
		FuncCallContext *calls = SRF_FIRSTCALL_INIT();
		MemoryContext caller = MemoryContextSwitchTo(calls->multi_call_memory_ctx);
		BkFunnelRequest request = read_request(fcinfo);

		get_call_result_type(fcinfo, NULL, &calls->tuple_desc);
		calls->user_fctx = report_rows(&request, BlessTupleDesc(calls->tuple_desc));
		MemoryContextSwitchTo(caller);
	}

	FuncCallContext *calls = SRF_PERCALL_SETUP();
	List *rows = calls->user_fctx;

	if (calls->call_cntr == (uint64) list_length(rows))
		SRF_RETURN_DONE(calls);

	HeapTuple row = list_nth(rows, (int) calls->call_cntr);

	SRF_RETURN_NEXT(calls, HeapTupleGetDatum(row));
}
