/*
 * rb_segment. The terms that have the same condition on days are read by one query, and then the
 * expression is evaluated over what they found.
 */
#include "prelude.h"

#include "utils/builtins.h"
#include "utils/datum.h"

#include "audience/counters.h"
#include "audience/segment/rows.h"
#include "roaring/sql/datum.h"

/* What the rows of one term have given. */
typedef struct TermState
{
	bool has_rows;
	List *unread;            /* TOAST pointers, fetched only if the evaluation needs the term */
	BkAccumulator *united;   /* the other bitmaps; while days are counted, those of one day */
	BkAccumulator *counters; /* on how many days each member was seen */
	bool has_members;
	BkSet members;
} TermState;

typedef struct Reading
{
	BkSegmentSource source;
	BkSegment *segment;
	TermState *states; /* one for each of the segment's terms */
	int first_term;    /* of the query that is running */
	MemoryContext memory;

	/* While days are counted: the day that is being read, and the terms that it has rows for. */
	DateADT day;
	List *terms_of_day;
	MemoryContext day_memory;
} Reading;

/* Adds a bitmap to the term's union, which is created in `memory` if there is none. */
static void
unite(TermState *state, MemoryContext memory, Datum bitmap, BkWidth width)
{
	if (state->united == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(memory);

		state->united = palloc(sizeof(BkAccumulator));
		bk_accumulator_init(state->united, BK_OR);
		MemoryContextSwitchTo(caller);
	}
	bk_accumulator_add(state->united, bk_roaring_set(bitmap, width));
}

static void
collect_row(void *argument, const BkTagRow *row)
{
	Reading *reading = argument;
	TermState *state = &reading->states[reading->first_term + row->position];

	state->has_rows = true;
	if (row->bitmap.isnull)
		return;
	if (!VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(row->bitmap.value)))
	{
		unite(state, reading->memory, row->bitmap.value, reading->source.width);
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(reading->memory);

	state->unread =
		lappend(state->unread, DatumGetPointer(datumCopy(row->bitmap.value, false, -1)));
	MemoryContextSwitchTo(caller);
}

/* Counts the day that has just been read, once for each member however many rows had it. */
static void
finish_day(Reading *reading)
{
	MemoryContext caller = MemoryContextSwitchTo(reading->day_memory);
	ListCell *item;

	foreach (item, reading->terms_of_day)
	{
		TermState *state = lfirst(item);
		BkSet members = bk_accumulator_view(state->united);

		bk_counters_add(state->counters, 0, &members);
		state->united = NULL;
	}
	reading->terms_of_day = NIL;
	MemoryContextSwitchTo(caller);
	MemoryContextReset(reading->day_memory);
}

static void
count_row(void *argument, const BkTagRow *row)
{
	Reading *reading = argument;
	TermState *state = &reading->states[reading->first_term + row->position];

	state->has_rows = true;
	if (row->bitmap.isnull || row->day.isnull)
		return;
	if (DatumGetDateADT(row->day.value) != reading->day)
		finish_day(reading);
	reading->day = DatumGetDateADT(row->day.value);
	if (state->united == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(reading->day_memory);

		reading->terms_of_day = lappend(reading->terms_of_day, state);
		MemoryContextSwitchTo(caller);
	}
	unite(state, reading->day_memory, row->bitmap.value, reading->source.width);
}

static void
count_days(Reading *reading, const BkTerm *terms, int count)
{
	TermState *states = &reading->states[reading->first_term];
	uint64 min_days = terms[0].days.min_days;

	for (int i = 0; i < count; i++)
		bk_counters_create(min_days, &states[i].counters);
	reading->day_memory =
		AllocSetContextCreate(reading->memory, "bitkit segment day", ALLOCSET_DEFAULT_SIZES);
	bk_visit_tag_rows(&reading->source, terms, count, count_row, reading);
	finish_day(reading);
	MemoryContextDelete(reading->day_memory);
	for (int i = 0; i < count; i++)
	{
		states[i].members = bk_counters_at_least(states[i].counters, min_days);
		states[i].has_members = true;
	}
}

/* A tag that has no row at all is probably misspelt, and "not opted_otu" would exclude nobody. */
static void
require_known_tags(const Reading *reading, const BkTerm *terms, int count)
{
	BkTerm *unseen = palloc(count * sizeof(BkTerm));
	int unseen_count = 0;

	for (int i = 0; i < count; i++)
		if (!reading->states[reading->first_term + i].has_rows)
			unseen[unseen_count++] = terms[i];
	if (unseen_count == 0)
		return;

	const char *unknown = terms[0].days.has_window
							  ? bk_first_tag_without_rows(&reading->source, unseen, unseen_count)
							  : unseen[0].tag;

	if (unknown != NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("tag \"%s\" has no row in \"%s\"", unknown, reading->source.name),
				errhint("Check its spelling and letter case, or pass missing_ok => true to treat "
						"it as empty."));
}

static void
read_terms(Reading *reading, bool missing_ok)
{
	int total = reading->segment->term_count;

	for (int i = 0; i < total; i++)
		if (reading->segment->terms[i].days.has_window ||
			reading->segment->terms[i].days.min_days > 0)
			bk_require_day_column(&reading->source);
	reading->states = palloc0(total * sizeof(TermState));
	while (reading->first_term < total)
	{
		const BkTerm *terms = &reading->segment->terms[reading->first_term];
		int count = 1;

		while (reading->first_term + count < total &&
			   bk_compare_day_conditions(&terms[0].days, &terms[count].days) == 0)
			count++;
		if (terms[0].days.min_days > 0)
			count_days(reading, terms, count);
		else
			bk_visit_tag_rows(&reading->source, terms, count, collect_row, reading);
		if (!missing_ok)
			require_known_tags(reading, terms, count);
		reading->first_term += count;
	}
}

static void
unite_unread(const Reading *reading, TermState *state)
{
	MemoryContext value_memory =
		AllocSetContextCreate(reading->memory, "bitkit segment value", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(value_memory);
	ListCell *item;

	foreach (item, state->unread)
	{
		unite(state, reading->memory, PointerGetDatum(lfirst(item)), reading->source.width);
		MemoryContextReset(value_memory);
	}
	MemoryContextSwitchTo(reading->memory);
	if (state->united != NULL)
		state->members = bk_accumulator_view(state->united);
	state->has_members = true;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(value_memory);
}

static BkSet
term_members(void *argument, int term_number)
{
	const Reading *reading = argument;
	TermState *state = &reading->states[term_number];

	/* A single stored bitmap is used where it lies in the cache. */
	if (state->united == NULL && list_length(state->unread) == 1)
		return *bk_roaring_set(PointerGetDatum(linitial(state->unread)), reading->source.width);
	if (!state->has_members)
		unite_unread(reading, state);
	return state->members;
}

BK_ROARING_FUNCTION(bk_rb_segment, bk_rb64_segment)
{
	Reading reading = {.memory = AllocSetContextCreate(CurrentMemoryContext, "bitkit segment terms",
													   ALLOCSET_DEFAULT_SIZES)};
	MemoryContext caller = MemoryContextSwitchTo(reading.memory);

	reading.source = bk_segment_source(PG_GETARG_OID(0), fcinfo->flinfo->fn_oid, width);

	BkSegmentOptions options = {PG_GETARG_DATEADT(2), reading.source.tag_kind == BK_TAGS_INTEGER};

	reading.segment = bk_segment_parse(TextDatumGetCString(PG_GETARG_DATUM(1)), &options);
	read_terms(&reading, PG_GETARG_BOOL(3));
	MemoryContextSwitchTo(caller);

	BkResult *result = bk_result_begin(width);
	Datum members =
		bk_result_end(result, bk_segment_evaluate(reading.segment, term_members, &reading));

	MemoryContextDelete(reading.memory);
	return members;
}
