/*
 * The aggregates behind bitkit_funnel, which turn events into a summary.
 *
 * All of a person's events must meet, so bitkit_funnel_agg has no combine function.
 * bitkit_funnel_shard_agg is for a Citus table that is distributed by the id. It has the same
 * state, but as an expanded bytea whose flat form is the summary. So each shard finishes its own
 * people's chains, and sends only that.
 */
#include "prelude.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "audience/funnel_report/aggregate.h"
#include "audience/funnel_report/people.h"
#include "audience/funnel_report/summary.h"
#include "common/builder.h"
#include "common/expanded.h"
#include "common/value.h"

typedef enum Column
{
	COLUMN_ID,
	COLUMN_AT,
	COLUMN_KIND,
	COLUMN_LABEL,
	COLUMN_COUNT
} Column;

#define ARG_RULES (1 + COLUMN_COUNT)

typedef struct Report
{
	ExpandedObjectHeader header;
	BkFunnelRules rules;
	BkFunnelSummary *summary;
	BkPeople *people; /* NULL once the chains are finished */
	bytea *result;
	MemoryContext scratch;
} Report;

/* Any of the instant's rows that can be first may be, so the least of their labels is taken. */
static uint32
label_of_chain(const Report *report, const BkBestChain *chain, const BkEvent *end)
{
	uint32 label = BK_KEY_ABSENT;

	for (const BkEvent *event = chain->start; event < end && event->time == chain->times[0];
		 event++)
		if (bk_opens_chain(&report->rules, event) && bk_label_of(event) != label &&
			(label == BK_KEY_ABSENT ||
			 bk_compare_labels(report->summary, bk_label_of(event), label) < 0))
			label = bk_label_of(event);
	return label;
}

static void
add_person(void *argument, const BkPeople *people, const BkEvent *events, const BkEvent *end)
{
	Report *report = argument;
	BkBestChain chain;

	bk_find_best_chain(&report->rules, events, end, &chain);
	if (chain.depth == 0)
		return;

	MemoryContext caller = MemoryContextSwitchTo(report->scratch);

	bk_summary_add(report->summary,
				   report->rules.has_labels ? label_of_chain(report, &chain, end) : 0, &chain,
				   bk_summary_has_members(report->summary) ? bk_person_key(people, events) : 0);
	MemoryContextSwitchTo(caller);
	if (!report->scratch->isReset)
		MemoryContextReset(report->scratch);
}

static bytea *
finish(Report *report)
{
	if (report->people == NULL)
		return report->result;

	MemoryContext caller = MemoryContextSwitchTo(report->summary->memory);

	bk_people_finish(report->people, add_person, report);
	report->people = NULL;
	report->result = bk_summary_write(report->summary);
	MemoryContextSwitchTo(caller);
	return report->result;
}

static Size
flat_size(ExpandedObjectHeader *report)
{
	return VARSIZE(finish((Report *) report));
}

static void
flatten_into(ExpandedObjectHeader *report, void *into, Size size)
{
	bk_copy_bytes(into, finish((Report *) report), size);
}

static const ExpandedObjectMethods report_methods = {flat_size, flatten_into};

static void
set_labels(Report *report, BkEvent *events, BkVector labels, int count)
{
	uint32 numbers[BK_BATCH_ROWS];

	bk_key_table_add(report->summary->labels, &labels, count, numbers);
	if (bk_key_table_count(report->summary->labels) > BK_MAX_LABELS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("breakdown of a funnel has more than %d values", BK_MAX_LABELS));
	for (int i = 0, next = 0; next < count; i++)
		if (bk_opens_chain(&report->rules, &events[i]))
			events[i].what |= numbers[next++] << BK_KIND_BITS;
}

/* At most BK_BATCH_ROWS. An infinite time counts as none. */
static void
add_batch(Report *report, const Datum *const *columns, int count, bool *label_is_null)
{
	const BkFunnelRules *rules = &report->rules;
	bool is_varlena =
		report->summary->id_type == BK_KEY_TEXT || report->summary->id_type == BK_KEY_BYTEA;
	BkEvent events[BK_BATCH_ROWS];
	Datum ids[BK_BATCH_ROWS], labels[BK_BATCH_ROWS];
	int kept = 0, label_count = 0;

	for (int i = 0; i < count; i++)
	{
		TimestampTz at = DatumGetTimestampTz(columns[COLUMN_AT][i]);
		Datum id = columns[COLUMN_ID][i];

		events[kept] = (BkEvent){.time = bk_event_time(at),
								 .what = DatumGetUInt32(columns[COLUMN_KIND][i]) % BK_KIND_COUNT};
		if (TIMESTAMP_NOT_FINITE(at) ||
			(events[kept].what == BK_KIND_OTHER && rules->ordering != BK_STRICT))
			continue;
		if (rules->has_labels && bk_opens_chain(rules, &events[kept]))
			labels[label_count++] = columns[COLUMN_LABEL][i];
		ids[kept++] = is_varlena ? PointerGetDatum(PG_DETOAST_DATUM_PACKED(id)) : id;
	}
	if (label_count > 0)
		set_labels(report, events, (BkVector){labels, label_is_null}, label_count);
	if (kept > 0)
		bk_people_add(report->people, ids, events, kept);
}

static void
add_rows(Datum state, const BkRows *rows)
{
	for (int first = 0; first < rows->count; first += BK_BATCH_ROWS)
	{
		const Datum *columns[COLUMN_COUNT];

		for (int c = 0; c < COLUMN_COUNT; c++)
			columns[c] = rows->columns[c] + first;
		add_batch(bk_expanded_get(state, &report_methods), columns,
				  Min(rows->count - first, BK_BATCH_ROWS), NULL);
	}
}

static pg_noinline Report *
create_report(FunctionCallInfo fcinfo, BkKeyType id_type)
{
	Report *report = bk_state_create(fcinfo, sizeof(Report), &report_methods);
	MemoryContext memory = bk_aggregate_context(fcinfo);

	report->rules =
		bk_rules_of_array(PG_ARGISNULL(ARG_RULES) ? NULL : PG_GETARG_ARRAYTYPE_P(ARG_RULES));
	report->people = bk_people_create(id_type, memory);
	report->scratch = AllocSetContextCreate(memory, "bitkit funnel person", ALLOCSET_SMALL_SIZES);

	MemoryContext caller = MemoryContextSwitchTo(memory);

	report->summary = bk_summary_create(&report->rules, id_type);
	MemoryContextSwitchTo(caller);
	return report;
}

BK_KEYED_FUNCTION(bk_funnel_report_trans_bigint, bk_funnel_report_trans_text,
				  bk_funnel_report_trans_uuid, bk_funnel_report_trans_bytea)
{
	Report *report =
		PG_ARGISNULL(0) ? create_report(fcinfo, key_type) : bk_state_get(fcinfo, &report_methods);
	NullableDatum *row = fcinfo->args + 1;
	Datum label = row[COLUMN_LABEL].isnull ? 0 : row[COLUMN_LABEL].value;

	if (report == NULL || report->people == NULL || report->summary->id_type != key_type)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot add events to a finished funnel report"));
	if (!row[COLUMN_ID].isnull && !row[COLUMN_AT].isnull && !row[COLUMN_KIND].isnull)
		add_batch(report,
				  (const Datum *[]){&row[COLUMN_ID].value, &row[COLUMN_AT].value,
									&row[COLUMN_KIND].value, &label},
				  1, &row[COLUMN_LABEL].isnull);
	return bk_state_datum(report);
}

BK_FUNCTION(bk_funnel_report_final)
{
	PG_RETURN_BYTEA_P(finish(bk_expanded_get(PG_GETARG_DATUM(0), &report_methods)));
}

BK_FUNCTION(bk_funnel_report_combine)
{
	bytea *left = PG_GETARG_BYTEA_PP(0), *right = PG_GETARG_BYTEA_PP(1);

	bk_check_summary_size((double) VARSIZE_ANY_EXHDR(left) + (double) VARSIZE_ANY_EXHDR(right));
	return DirectFunctionCall2(byteacat, PointerGetDatum(left), PointerGetDatum(right));
}

void
bk_funnel_report_init(void)
{
	static const BkBuilder builders[] = {
		{bk_funnel_report_trans_bigint, COLUMN_COUNT, .add_rows = add_rows},
		{bk_funnel_report_trans_text, COLUMN_COUNT, .add_rows = add_rows},
		{bk_funnel_report_trans_uuid, COLUMN_COUNT, .add_rows = add_rows},
		{bk_funnel_report_trans_bytea, COLUMN_COUNT, .add_rows = add_rows},
	};

	bk_register_builders(builders, lengthof(builders));
}
