/*
 * The bytes are a record for each label: the label, and for each step its count, its durations and
 * its members. Each part but the count starts with its length, which is -1 for a NULL label.
 */
#include "prelude.h"

#include "catalog/pg_collation.h"
#include "libpq/pqformat.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "audience/funnel_report/people.h"
#include "audience/funnel_report/summary.h"
#include "common/value.h"
#include "roaring/format/format.h"

/* A breakdown may have many labels with one person each. */
#define FIRST_KEY_BYTES 32

BkFunnelSummary *
bk_summary_create(const BkFunnelRules *rules, BkKeyType id_type)
{
	static const BkEquality strings = BK_EQUALITY_VARLENA;
	BkFunnelSummary *summary = palloc(sizeof(BkFunnelSummary));

	*summary = (BkFunnelSummary){rules, id_type, CurrentMemoryContext,
								 bk_key_table_create(&strings, 1), NIL};
	if (!rules->has_labels)
		bk_key_table_add(summary->labels, &(BkVector){&(Datum){0}, &(bool){true}}, 1, &(uint32){0});
	return summary;
}

static pg_noinline void
begin_label(BkFunnelSummary *summary, uint32 label)
{
	MemoryContext caller = MemoryContextSwitchTo(summary->memory);
	BkStepSummary *steps = palloc0(summary->rules->step_count * sizeof(BkStepSummary));

	for (int i = 0; i < summary->rules->step_count; i++)
	{
		bk_accumulator_init(&steps[i].ids, BK_OR);
		if (summary->rules->lists_keys)
			steps[i].keys = (StringInfoData){palloc(FIRST_KEY_BYTES), .maxlen = FIRST_KEY_BYTES};
	}
	while ((uint32) list_length(summary->steps) <= label)
		summary->steps = lappend(summary->steps, NULL);
	lfirst(list_nth_cell(summary->steps, (int) label)) = steps;
	MemoryContextSwitchTo(caller);
}

BkStepSummary *
bk_summary_of_label(BkFunnelSummary *summary, uint32 label)
{
	if ((uint32) list_length(summary->steps) <= label ||
		list_nth(summary->steps, (int) label) == NULL)
		begin_label(summary, label);
	return list_nth(summary->steps, (int) label);
}

int
bk_compare_labels(const BkFunnelSummary *summary, uint32 a, uint32 b)
{
	NullableDatum left = bk_key_table_value(summary->labels, a, 0);
	NullableDatum right = bk_key_table_value(summary->labels, b, 0);

	if (left.isnull || right.isnull)
		return left.isnull - right.isnull;
	return DatumGetInt32(
		DirectFunctionCall2Coll(bttextcmp, DEFAULT_COLLATION_OID, left.value, right.value));
}

void
bk_check_summary_size(double bytes)
{
	bk_check_size("funnel report", bytes,
				  "Report on fewer people at a time, with \"since\", \"until\" or \"keys\".", NULL);
}

void
bk_summary_add(BkFunnelSummary *summary, uint32 label, const BkBestChain *chain, Datum key)
{
	BkStepSummary *steps = bk_summary_of_label(summary, label), *last = &steps[chain->depth - 1];

	for (int i = 1; i < chain->depth; i++)
		if (bk_pending_add(&steps[i].durations, chain->times[i] - chain->times[0],
						   BK_MAX_VALUE_BYTES / sizeof(uint64), summary->memory))
			bk_check_summary_size((double) steps[i].durations.count * sizeof(uint64));
	last->stopped++;
	if (summary->rules->lists_keys)
	{
		bk_write_key(&last->keys, summary->id_type, key);
		bk_check_summary_size(last->keys.len);
	}
	else if (summary->id_type == BK_KEY_INTEGER)
		bk_accumulator_add_member(&last->ids, key);
}

static void
write_part(StringInfo into, const void *data, Size size)
{
	bk_check_summary_size((double) into->len + (double) size);
	pq_sendint32(into, size);
	if (size > 0)
		pq_sendbytes(into, data, (int) size);
}

static void
write_step(StringInfo into, const BkFunnelSummary *summary, BkStepSummary *step)
{
	pq_sendint64(into, step->stopped);
	write_part(into, step->durations.items, step->durations.count * sizeof(uint64));
	bk_pending_free(&step->durations);
	if (summary->rules->lists_keys)
		write_part(into, step->keys.data, step->keys.len);
	else if (summary->id_type == BK_KEY_INTEGER)
	{
		BkSet ids = bk_accumulator_view(&step->ids);
		bytea *bitmap = bk_set_flatten(&ids, BK_WIDTH_64, BK_FORMS_SMALLEST);

		write_part(into, VARDATA(bitmap), VARSIZE(bitmap) - VARHDRSZ);
		pfree(bitmap);
	}
}

bytea *
bk_summary_write(BkFunnelSummary *summary)
{
	StringInfoData bytes;
	ListCell *item;

	pq_begintypsend(&bytes);
	foreach (item, summary->steps)
	{
		BkStepSummary *steps = lfirst(item);

		CHECK_FOR_INTERRUPTS();
		if (steps == NULL)
			continue;

		NullableDatum label = bk_key_table_value(summary->labels, foreach_current_index(item), 0);

		if (label.isnull)
			pq_sendint32(&bytes, -1);
		else
			write_part(&bytes, VARDATA_ANY(DatumGetPointer(label.value)),
					   VARSIZE_ANY_EXHDR(DatumGetPointer(label.value)));
		for (int i = 0; i < summary->rules->step_count; i++)
			write_step(&bytes, summary, &steps[i]);
	}
	return pq_endtypsend(&bytes);
}

static const char *
read_part(StringInfo from, int *size)
{
	*size = (int) pq_getmsgint(from, sizeof(int32));
	return *size < 0 ? NULL : pq_getmsgbytes(from, *size);
}

static void
read_step(StringInfo from, const BkFunnelSummary *summary, BkStepSummary *step)
{
	int size;

	step->stopped += pq_getmsgint64(from);

	const char *part = read_part(from, &size);

	if (size > 0)
	{
		bk_pending_reserve(&step->durations, size / sizeof(uint64), summary->memory);
		memcpy(step->durations.items + step->durations.count, part, size);
		step->durations.count += size / sizeof(uint64);
	}
	if (!bk_summary_has_members(summary))
		return;
	part = read_part(from, &size);
	if (summary->rules->lists_keys)
		appendBinaryStringInfoNT(&step->keys, part, size);
	else
	{
		BkSet ids = bk_view_stored(part, size, BK_WIDTH_64);

		bk_accumulator_add(&step->ids, &ids);
	}
}

void
bk_summary_read(BkFunnelSummary *summary, const bytea *bytes)
{
	StringInfoData from = {VARDATA_ANY(bytes), .len = (int) VARSIZE_ANY_EXHDR(bytes)};

	while (from.cursor < from.len)
	{
		int size;
		const char *name = read_part(&from, &size);
		bool is_null = name == NULL;
		Datum value = is_null ? 0 : PointerGetDatum(cstring_to_text_with_len(name, size));
		uint32 label;

		CHECK_FOR_INTERRUPTS();
		bk_key_table_add(summary->labels, &(BkVector){&value, &is_null}, 1, &label);
		for (int i = 0; i < summary->rules->step_count; i++)
			read_step(&from, summary, &bk_summary_of_label(summary, label)[i]);
	}
}
