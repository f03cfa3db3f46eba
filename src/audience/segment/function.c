/*
 * rb_segment. The terms that read the same column over the same days share one query to each
 * source, and then the expression is evaluated over what they found.
 */
#include "prelude.h"

#include "utils/array.h"
#include "utils/builtins.h"

#include "audience/segment/absence.h"
#include "audience/segment/day_counts.h"
#include "audience/segment/rows.h"
#include "audience/segment/today.h"
#include "audience/segment/totals.h"
#include "audience/segment/union.h"
#include "roaring/sql/datum.h"

enum
{
	ARG_SOURCE,
	ARG_EXPRESSION,
	ARG_AS_OF,
	ARG_MISSING_OK,
	ARG_KEYS, /* the catalog of 1.1 has neither this nor the next */
	ARG_ALSO
};

/* What the rows of one term have given. Its kind says which field has that. */
typedef struct TermState
{
	BkUnion present;
	BkTotals *totals;
	BkSet members;
	uint64 last_row; /* a row counts once, even if two of the term's tags equal its own */
} TermState;

typedef struct Call
{
	List *sources;
	BkAsOf as_of;
	bool missing_ok;
	BkWidth width;
	BkSegment *segment;
	TermState *states; /* one for each of the segment's terms */
	MemoryContext memory;
} Call;

/* Terms that have one query. */
typedef struct Batch
{
	const BkTermQuery *query;
	TermState *states;
	List *tags;         /* of all the terms */
	List *term_numbers; /* for each tag, from the batch's first */
	bool *has_rows;     /* for each tag */
	uint64 row_count;
	BkDayCounts *day_counts;
} Batch;

static void
take_row(void *argument, const BkTagRow *row)
{
	Batch *batch = argument;

	batch->row_count++;
	for (int i = 0; i < row->match_count; i++)
	{
		int term = list_nth_int(batch->term_numbers, row->matches[i].position);
		TermState *state = &batch->states[term];

		batch->has_rows[row->matches[i].position] = true;
		if (row->value.isnull || state->last_row == batch->row_count)
			continue;
		state->last_row = batch->row_count;
		if (batch->query->kind == BK_TERM_PRESENCE)
			bk_union_add(&state->present, row->value.value);
		else if (batch->query->kind == BK_TERM_TOTAL)
			bk_totals_add(state->totals, row->value.value);
		else
			bk_day_counts_add(batch->day_counts, term, row->day, row->value.value);
	}
}

static bool
needs_days(const BkTermQuery *query)
{
	return query->has_window || query->kind == BK_TERM_DAYS;
}

/* Finds the column to read. Returns the name of one that the source lacks for the query, or NULL.
 */
static const char *
lacking_column(const BkSegmentSource *source, const BkTermQuery *query, BkSourceColumn *column)
{
	*column = source->bitmap;
	if (needs_days(query) && !bk_source_has_days(source))
		return "day";
	if (query->kind == BK_TERM_TOTAL && !bk_find_bsi_column(source, query->column, column))
		return query->column;
	return NULL;
}

static __attribute__((noreturn)) void
refuse_source(const Call *call, const BkTermQuery *query, const BkSegmentSource *source,
			  const BkTag *tag)
{
	BkSourceColumn unused;
	const char *column = lacking_column(source, query, &unused);

	bk_segment_error(
		call->segment->text, tag->where,
		(BkSegmentFault){ERRCODE_UNDEFINED_COLUMN,
						 psprintf("source \"%s\" has no column \"%s\" for tag \"%s\"", source->name,
								  column, tag->name),
						 NULL,
						 column != query->column
							 ? "A window or a number of days needs a tag that has days."
						 : strcmp(column, "times") == 0
							 ? "count() reads a column such as bsi_count_agg(id) AS times."
							 : "sum() reads a column such as bsi_sum_agg(id, cents)."});
}

/* To pass over such a source is right only if it has none of the tags. */
static void
check_unusable_source(const Call *call, const Batch *batch, BkSegmentSource *source)
{
	const bool *found = bk_tags_with_rows(source, batch->tags, false);

	for (int i = 0; i < list_length(batch->tags); i++)
		if (found[i])
			refuse_source(call, batch->query, source, list_nth(batch->tags, i));
}

static __attribute__((noreturn)) void
refuse_tag(const Call *call, const BkTag *tag, BkAbsence reason)
{
	StringInfo names = makeStringInfo();
	ListCell *item;

	if (reason == BK_TAG_HAS_NO_DAYS)
		bk_segment_error(
			call->segment->text, tag->where,
			(BkSegmentFault){ERRCODE_INVALID_PARAMETER_VALUE,
							 psprintf("tag \"%s\" has no days", tag->name),
							 "The day of each of its rows is null.",
							 "A window or a number of days needs a tag that has days."});
	foreach (item, call->sources)
		appendStringInfo(names, "%s\"%s\"", names->len > 0 ? " or " : "",
						 ((BkSegmentSource *) lfirst(item))->name);
	bk_segment_error(
		call->segment->text, tag->where,
		(BkSegmentFault){ERRCODE_UNDEFINED_OBJECT, psprintf("unknown tag \"%s\"", tag->name),
						 psprintf("It has no row in %s.", names->data), BK_UNKNOWN_TAG_HINT});
}

/* A tag that has no row at all is probably misspelt, and "not opted_otu" would exclude nobody. */
static void
check_absent_tags(const Call *call, const Batch *batch, const List *sources)
{
	bool with_days = needs_days(batch->query);
	List *absent = NIL;
	ListCell *item;

	foreach (item, batch->tags)
		if (!batch->has_rows[foreach_current_index(item)] &&
			(with_days || !(call->missing_ok || ((BkTag *) lfirst(item))->may_be_missing)))
			absent = lappend(absent, lfirst(item));

	const BkAbsence *reasons = bk_explain_absence(sources, absent, with_days);

	foreach (item, absent)
	{
		const BkTag *tag = lfirst(item);
		BkAbsence reason = reasons[foreach_current_index(item)];

		if (reason == BK_TAG_HAS_NO_DAYS ||
			(reason == BK_TAG_IS_UNKNOWN && !call->missing_ok && !tag->may_be_missing))
			refuse_tag(call, tag, reason);
	}
}

static void
read_source(const Call *call, Batch *batch, BkSegmentSource *source, BkSourceColumn column)
{
	BkDayWindow window = batch->query->window;
	BkDaySpan days = bk_window_dates(window, bk_window_needs_today(window)
												 ? bk_source_today(source, call->as_of, batch->tags)
												 : 0);

	bk_visit_tag_rows(source, batch->tags, column, needs_days(batch->query) ? &days : NULL,
					  take_row, batch);
}

static void
read_sources(const Call *call, Batch *batch)
{
	List *usable = NIL;
	ListCell *item;

	foreach (item, call->sources)
	{
		BkSourceColumn column;

		if (lacking_column(lfirst(item), batch->query, &column) != NULL)
			check_unusable_source(call, batch, lfirst(item));
		else
		{
			read_source(call, batch, lfirst(item), column);
			usable = lappend(usable, lfirst(item));
		}
	}
	if (usable == NIL)
		refuse_source(call, batch->query, linitial(call->sources), linitial(batch->tags));
	check_absent_tags(call, batch, usable);
}

static void
read_batch(const Call *call, int first, int count)
{
	const BkTerm *terms = call->segment->terms + first;
	Batch batch = {&terms->query, .states = call->states + first};

	for (int i = 0; i < count; i++)
	{
		batch.tags = list_concat(batch.tags, terms[i].tags);
		while (list_length(batch.term_numbers) < list_length(batch.tags))
			batch.term_numbers = lappend_int(batch.term_numbers, i);
		batch.states[i].present = (BkUnion){call->memory, .width = call->width};
		if (batch.query->kind == BK_TERM_TOTAL)
			batch.states[i].totals = bk_totals_create(call->width);
	}
	batch.has_rows = palloc0(list_length(batch.tags) * sizeof(bool));
	if (batch.query->kind == BK_TERM_DAYS)
		batch.day_counts = bk_day_counts_begin(call->width);
	read_sources(call, &batch);
	if (batch.day_counts == NULL)
		return;

	const BkSet *members = bk_day_counts_end(batch.day_counts, terms, count);

	for (int i = 0; i < count; i++)
		batch.states[i].members = members[i];
}

static void
read_terms(Call *call)
{
	const BkTerm *terms = call->segment->terms;
	int total = call->segment->term_count;

	call->states = palloc0(total * sizeof(TermState));
	for (int first = 0, end; first < total; first = end)
	{
		end = first + 1;
		while (end < total && bk_compare_term_queries(&terms[first].query, &terms[end].query) == 0)
			end++;
		read_batch(call, first, end - first);
	}
}

static BkSet
term_members(void *argument, int term_number)
{
	const Call *call = argument;
	const BkTerm *term = &call->segment->terms[term_number];
	TermState *state = &call->states[term_number];

	if (term->query.kind == BK_TERM_PRESENCE)
		return bk_union_members(&state->present);
	if (state->totals != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(call->memory);

		state->members = bk_totals_unlike_zero(state->totals, term->least, term->greatest);
		state->totals = NULL;
		MemoryContextSwitchTo(caller);
	}
	return state->members;
}

/* A source that is named twice is read once, or its events would be counted twice. */
static List *
source_relations(FunctionCallInfo fcinfo)
{
	List *relations = list_make1_oid(PG_GETARG_OID(ARG_SOURCE));
	ArrayIterator also = PG_NARGS() > ARG_ALSO
							 ? array_create_iterator(PG_GETARG_ARRAYTYPE_P(ARG_ALSO), 0, NULL)
							 : NULL;
	NullableDatum relation;

	while (also != NULL && array_iterate(also, &relation.value, &relation.isnull))
		if (!relation.isnull)
			relations = list_append_unique_oid(relations, DatumGetObjectId(relation.value));
	return relations;
}

static List *
open_sources(FunctionCallInfo fcinfo, BkWidth width)
{
	List *relations = source_relations(fcinfo);
	Jsonb *keys = PG_NARGS() > ARG_KEYS ? PG_GETARG_JSONB_P(ARG_KEYS) : NULL;
	List *sources = NIL;
	ListCell *item;

	foreach (item, relations)
	{
		BkSegmentSource *source =
			bk_segment_source(lfirst_oid(item), fcinfo->flinfo->fn_oid, width, keys);

		if (source->bitmap.width != width)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("column %s of segment source \"%s\" has type %s",
						   source->bitmap.sql_name, source->name,
						   bk_width_type_name(source->bitmap.width)),
					errhint("Use %s.", width == BK_WIDTH_64 ? "rb_segment" : "rb64_segment"));
		sources = lappend(sources, source);
	}
	return sources;
}

BK_ROARING_FUNCTION(bk_rb_segment, bk_rb64_segment)
{
	Call call = {.missing_ok = PG_GETARG_BOOL(ARG_MISSING_OK),
				 .width = width,
				 .memory = AllocSetContextCreate(CurrentMemoryContext, "bitkit segment terms",
												 ALLOCSET_DEFAULT_SIZES)};
	MemoryContext caller = MemoryContextSwitchTo(call.memory);

	call.as_of = bk_as_of_argument(fcinfo, ARG_AS_OF);
	call.sources = open_sources(fcinfo, width);
	call.segment = bk_segment_parse(TextDatumGetCString(PG_GETARG_DATUM(ARG_EXPRESSION)), false);
	read_terms(&call);
	MemoryContextSwitchTo(caller);

	BkResult *result = bk_result_begin(width);
	Datum members = bk_result_end(result, bk_segment_evaluate(call.segment, term_members, &call));

	MemoryContextDelete(call.memory);
	return members;
}
