/*
 * Writes and runs the queries that read a segment's source. Rows come straight from the executor,
 * not through SPI's tuple table, so a bitmap is neither copied nor flattened on its way.
 */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "lib/stringinfo.h"
#include "nodes/parsenodes.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "audience/keys.h"
#include "audience/segment/days.h"
#include "audience/segment/plans.h"
#include "audience/segment/rows.h"

/*
 * Up to this many tags are one parameter each, so that a generic plan knows their number. More go
 * in an array and are planned each time, since only a constant array is searched by hashing.
 */
#define MAX_LISTED_TAGS 16

/* $1 and $2 are the first and last day of the window. */
#define FIRST_TAG_PARAMETER 2

typedef enum Column
{
	COLUMN_TAG,
	COLUMN_VALUE,
	COLUMN_DAY
} Column;

typedef struct Reading
{
	DestReceiver base;
	BkSegmentSource *source;
	const List *tags;
	BkSourceColumn column; /* no value is read if it has no name */
	const BkDaySpan *days;
	bool ignores_keys;
	const char *ending; /* of the query, after its conditions; or NULL */
	BkTagRowVisitor visit;
	void *argument;

	BkTagIndex index;
	MemoryContext row_memory;
} Reading;

/* The source is locked, but its schema could be renamed so that the name leads elsewhere. */
static void
check_columns(DestReceiver *self, pg_attribute_unused() int operation, TupleDesc columns)
{
	const Reading *reading = (Reading *) self;
	Oid expected[] = {[COLUMN_TAG] = reading->source->tag.type,
					  [COLUMN_VALUE] = reading->column.type,
					  [COLUMN_DAY] = reading->source->day_type};

	for (int i = 0; i < Min(columns->natts, (int) lengthof(expected)); i++)
		if (getBaseType(TupleDescAttr(columns, i)->atttypid) != expected[i])
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("segment source \"%s\" changed while it was being read",
						   reading->source->name));
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	Reading *reading = (Reading *) self;
	const BkDaySpan *days = reading->days;

	slot_getallattrs(slot);
	Assert(!slot->tts_isnull[COLUMN_TAG] && (days == NULL || !slot->tts_isnull[COLUMN_DAY]));

	MemoryContext caller = MemoryContextSwitchTo(reading->row_memory);
	BkTagRow row = {0};

	row.match_count = bk_match_tag(&reading->index, slot->tts_values[COLUMN_TAG], &row.matches);
	if (reading->column.sql_name != NULL)
		row.value = (NullableDatum){slot->tts_values[COLUMN_VALUE], slot->tts_isnull[COLUMN_VALUE]};
	if (days != NULL)
		row.day = bk_date_of_day(reading->source, slot->tts_values[COLUMN_DAY]);
	if (days == NULL || (row.day >= days->first && row.day <= days->last))
		reading->visit(reading->argument, &row);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(reading->row_memory);
	return true;
}

static void
do_nothing(pg_attribute_unused() DestReceiver *self)
{
}

static ParamExternData
parameter(Oid type, Datum value)
{
	return (ParamExternData){.value = value, .pflags = PARAM_FLAG_CONST, .ptype = type};
}

static ParamExternData
array_parameter(const BkTagIndex *index)
{
	Oid type = index->type.type;
	Datum *values = palloc(index->count * sizeof(Datum));
	int16 length;
	bool by_value;
	char alignment;

	for (int i = 0; i < index->count; i++)
		values[i] = index->entries[i].value;
	get_typlenbyvalalign(type, &length, &by_value, &alignment);
	return parameter(
		get_array_type(type),
		PointerGetDatum(construct_array(values, index->count, type, length, by_value, alignment)));
}

static ParamListInfo
make_parameters(const Reading *reading)
{
	const BkTagIndex *index = &reading->index;
	bool is_listed = index->count <= MAX_LISTED_TAGS;
	ParamListInfo list =
		makeParamList(FIRST_TAG_PARAMETER + (is_listed ? Max(index->count, 1) : 1));
	BkDaySpan days = reading->days != NULL ? *reading->days : (BkDaySpan){0};

	/* Two zones' midnights can be 26 hours apart. receive_row() drops what this lets through. */
	int early = reading->source->day_type == TIMESTAMPTZOID ? 2 : 0;
	int late = reading->source->day_type == DATEOID ? 0 : early + 1;

	list->params[0] = parameter(DATEOID, DateADTGetDatum(bk_date_at_least(days.first - early)));
	list->params[1] = parameter(DATEOID, DateADTGetDatum(bk_date_at_most(days.last + late)));

	/* Even when no tag can exist the query runs, with a NULL, so that the rights are checked. */
	list->params[FIRST_TAG_PARAMETER] =
		is_listed ? (ParamExternData){0, true, PARAM_FLAG_CONST, index->type.type}
				  : array_parameter(index);
	for (int i = 0; is_listed && i < index->count; i++)
		list->params[FIRST_TAG_PARAMETER + i] =
			parameter(index->type.type, index->entries[i].value);
	return list;
}

static void
append_tag_condition(StringInfo query, Oid type, int count)
{
	appendStringInfoString(query, " WHERE s.tag");

	/* A domain over an enum has no equality operator of its own. */
	if (type_is_enum(type))
		appendStringInfo(query, "::%s", format_type_be_qualified(type));
	appendStringInfo(query, " %s ", bk_equality_sql(type));
	if (count <= 1)
		appendStringInfoString(query, "$3");
	else if (count > MAX_LISTED_TAGS)
		appendStringInfoString(query, "ANY ($3)");
	else
	{
		appendStringInfoString(query, "ANY (ARRAY[$3");
		for (int i = 1; i < count; i++)
			appendStringInfo(query, ", $%d", FIRST_TAG_PARAMETER + i + 1);
		appendStringInfoString(query, "])");
	}
}

static const char *
write_query(const Reading *reading)
{
	const BkSegmentSource *source = reading->source;
	StringInfo query = makeStringInfo();

	appendStringInfo(query, "SELECT s.tag::%s",
					 format_type_extended(source->tag.type, -1,
										  FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
	if (reading->column.sql_name != NULL)
		appendStringInfo(query, ", s.%s", reading->column.sql_name);
	if (reading->days != NULL)
		appendStringInfoString(query, ", s.day");
	appendStringInfo(query, " FROM %s s", source->sql_name);
	append_tag_condition(query, source->tag.type, reading->index.count);
	if (reading->days != NULL)
		appendStringInfoString(
			query, " AND s.day OPERATOR(pg_catalog.>=) $1 AND s.day OPERATOR(pg_catalog.<=) $2");
	if (source->keys != NULL && !reading->ignores_keys)
		appendStringInfo(query, " AND %s", source->keys);
	if (reading->ending != NULL)
		appendStringInfoString(query, reading->ending);
	return query->data;
}

static void
run_query(Reading reading)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit segment query", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);

	reading.base = (DestReceiver){receive_row, check_columns, do_nothing, do_nothing, DestNone};
	reading.index = bk_index_tags(reading.source->tag, reading.tags);
	reading.row_memory =
		AllocSetContextCreate(memory, "bitkit segment row", ALLOCSET_DEFAULT_SIZES);
	if (reading.index.count <= MAX_LISTED_TAGS &&
		(reading.ignores_keys || reading.source->has_immutable_keys))
		bk_run_kept_plan(write_query(&reading), make_parameters(&reading), &reading.base);
	else
		bk_run_new_plan(write_query(&reading), make_parameters(&reading), &reading.base);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

void
bk_visit_tag_rows(BkSegmentSource *source, const List *tags, BkSourceColumn column,
				  const BkDaySpan *days, BkTagRowVisitor visit, void *argument)
{
	run_query((Reading){.source = source,
						.tags = tags,
						.column = column,
						.days = days,
						.visit = visit,
						.argument = argument});
}

static void
mark_found(void *found, const BkTagRow *row)
{
	for (int i = 0; i < row->match_count; i++)
		((bool *) found)[row->matches[i].position] = true;
}

/* A few tags get a query each, which stops at its first row. Many share one pass. */
bool *
bk_tags_with_rows(BkSegmentSource *source, const List *tags, bool needs_day)
{
	bool *found = palloc0(list_length(tags) * sizeof(bool));
	bool are_few = list_length(tags) <= MAX_LISTED_TAGS;
	const char *ending =
		psprintf("%s%s", needs_day ? " AND s.day IS NOT NULL" : "", are_few ? " LIMIT 1" : "");

	for (int i = 0; i < (are_few ? list_length(tags) : 1); i++)
		run_query((Reading){.source = source,
							.tags = are_few ? list_make1(list_nth(tags, i)) : tags,
							.ignores_keys = true,
							.ending = ending,
							.visit = mark_found,
							.argument = found + i});
	return found;
}

typedef struct Distinct
{
	MemoryContext memory;
	int16 length;
	bool by_value;
	NullableDatum first;
	int count;
} Distinct;

static void
note_value(void *argument, const BkTagRow *row)
{
	Distinct *distinct = argument;

	if (distinct->count > 0)
	{
		if (row->value.isnull != distinct->first.isnull ||
			(!row->value.isnull && !datum_image_eq(row->value.value, distinct->first.value,
												   distinct->by_value, distinct->length)))
			distinct->count = 2;
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(distinct->memory);

	distinct->count = 1;
	distinct->first = row->value;
	if (!row->value.isnull)
		distinct->first.value =
			distinct->length == -1
				? PointerGetDatum(PG_DETOAST_DATUM_COPY(row->value.value))
				: datumCopy(row->value.value, distinct->by_value, distinct->length);
	MemoryContextSwitchTo(caller);
}

int
bk_distinct_values(BkSegmentSource *source, const List *tags, const char *column,
				   NullableDatum *value)
{
	Oid type = getBaseType(get_atttype(source->relation, get_attnum(source->relation, column)));
	Distinct distinct = {CurrentMemoryContext, get_typlen(type), get_typbyval(type),
						 .first = *value};

	bk_visit_tag_rows(source, tags, (BkSourceColumn){quote_identifier(column), .type = type}, NULL,
					  note_value, &distinct);
	*value = distinct.first;
	return distinct.count;
}
