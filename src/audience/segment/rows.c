/*
 * Writes and runs the queries of rb_segment. Rows come straight from the executor, not through
 * SPI's tuple table, so a bitmap is neither copied nor flattened on its way.
 */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "lib/stringinfo.h"
#include "nodes/parsenodes.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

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
	COLUMN_BITMAP,
	COLUMN_DAY
} Column;

typedef struct Receiver
{
	DestReceiver base;
	const BkSegmentSource *source;
	const BkTerm *terms;
	int count;
	bool reads_bitmaps; /* otherwise the rows only show which tags exist, on any day */
	BkTagRowVisitor visit;
	void *argument;
	MemoryContext row_memory;
} Receiver;

/* The source is locked, but its schema could be renamed so that the name leads elsewhere. */
static void
check_columns(DestReceiver *self, pg_attribute_unused() int operation, TupleDesc columns)
{
	const BkSegmentSource *source = ((Receiver *) self)->source;
	Oid expected[] = {
		[COLUMN_TAG] = TEXTOID, [COLUMN_BITMAP] = source->bitmap_type, [COLUMN_DAY] = DATEOID};

	for (int i = 0; i < Min(columns->natts, (int) lengthof(expected)); i++)
		if (getBaseType(TupleDescAttr(columns, i)->atttypid) != expected[i])
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("segment source \"%s\" changed while it was being read", source->name));
}

static NullableDatum
column_value(TupleTableSlot *slot, Column column)
{
	if ((int) column >= slot->tts_nvalid)
		return (NullableDatum){.isnull = true};
	return (NullableDatum){slot->tts_values[column], slot->tts_isnull[column]};
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	Receiver *receiver = (Receiver *) self;

	slot_getallattrs(slot);
	Assert(!slot->tts_isnull[COLUMN_TAG]);

	MemoryContext caller = MemoryContextSwitchTo(receiver->row_memory);
	const char *tag = TextDatumGetCString(slot->tts_values[COLUMN_TAG]);
	BkTagRow row = {bk_find_tag(receiver->terms, receiver->count, tag),
					column_value(slot, COLUMN_BITMAP), column_value(slot, COLUMN_DAY)};

	/* A collation that ignores case also lets through tags that were not asked for. */
	if (row.position >= 0)
		receiver->visit(receiver->argument, &row);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(receiver->row_memory);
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
array_parameter(Oid type, Datum *values, int count)
{
	int16 length;
	bool by_value;
	char alignment;

	get_typlenbyvalalign(type, &length, &by_value, &alignment);
	return parameter(get_array_type(type), PointerGetDatum(construct_array(
											   values, count, type, length, by_value, alignment)));
}

static ParamListInfo
make_parameters(BkDayWindow window, Oid tag_type, Datum *tags, int count)
{
	bool is_listed = count <= MAX_LISTED_TAGS;
	ParamListInfo list = makeParamList(FIRST_TAG_PARAMETER + (is_listed ? count : 1));

	list->params[0] = parameter(DATEOID, DateADTGetDatum(window.first));
	list->params[1] = parameter(DATEOID, DateADTGetDatum(window.last));
	if (is_listed)
		for (int i = 0; i < count; i++)
			list->params[FIRST_TAG_PARAMETER + i] = parameter(tag_type, tags[i]);
	else
		list->params[FIRST_TAG_PARAMETER] = array_parameter(tag_type, tags, count);
	return list;
}

static void
append_tag_condition(StringInfo query, const BkSegmentSource *source, int count)
{
	appendStringInfoString(query, " WHERE s.tag");

	/* A domain over an enum has no equality operator of its own. */
	if (source->tag_kind == BK_TAGS_ENUM)
		appendStringInfo(query, "::%s", format_type_be_qualified(source->tag_type));
	appendStringInfoString(query, " OPERATOR(pg_catalog.=) ");
	if (count == 1)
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
write_query(const Receiver *receiver, int tag_count)
{
	const BkSegmentSource *source = receiver->source;
	BkDayCondition days = receiver->reads_bitmaps ? receiver->terms[0].days : (BkDayCondition){0};
	StringInfo query = makeStringInfo();

	appendStringInfoString(query, "SELECT s.tag::pg_catalog.text");
	if (receiver->reads_bitmaps)
		appendStringInfo(query, ", s.%s", source->bitmap_column);
	if (days.min_days > 0)
		appendStringInfoString(query, ", s.day");
	appendStringInfo(query, " FROM %s s", source->sql_name);
	append_tag_condition(query, source, tag_count);
	if (days.has_window)
		appendStringInfoString(
			query, " AND s.day OPERATOR(pg_catalog.>=) $1 AND s.day OPERATOR(pg_catalog.<=) $2");
	if (days.min_days > 0)
		appendStringInfoString(query, " ORDER BY s.day");
	if (!receiver->reads_bitmaps && tag_count == 1)
		appendStringInfoString(query, " AND s.tag::pg_catalog.text COLLATE pg_catalog.\"C\""
									  " OPERATOR(pg_catalog.=) $3::pg_catalog.text LIMIT 1");
	return query->data;
}

static void
run_query(Receiver receiver)
{
	const BkSegmentSource *source = receiver.source;
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit segment query", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Datum *tags = palloc(receiver.count * sizeof(Datum));
	int count = 0;

	for (int i = 0; i < receiver.count; i++)
		count += bk_tag_value(source, receiver.terms[i].tag, &tags[count]);

	ParamListInfo parameters =
		make_parameters(receiver.terms[0].days.window, source->tag_type, tags, Max(count, 1));

	/* Even when no tag can exist the query runs, with a NULL, so that the rights are checked. */
	parameters->params[FIRST_TAG_PARAMETER].isnull = count == 0;
	receiver.base = (DestReceiver){receive_row, check_columns, do_nothing, do_nothing, DestNone};
	receiver.row_memory =
		AllocSetContextCreate(memory, "bitkit segment row", ALLOCSET_DEFAULT_SIZES);
	bk_run_kept_plan(write_query(&receiver, Max(count, 1)),
					 count <= MAX_LISTED_TAGS ? CURSOR_OPT_GENERIC_PLAN : CURSOR_OPT_CUSTOM_PLAN,
					 parameters, &receiver.base);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

void
bk_visit_tag_rows(const BkSegmentSource *source, const BkTerm *terms, int count,
				  BkTagRowVisitor visit, void *argument)
{
	run_query((Receiver){.source = source,
						 .terms = terms,
						 .count = count,
						 .reads_bitmaps = true,
						 .visit = visit,
						 .argument = argument});
}

static void
mark_found(void *found, const BkTagRow *row)
{
	((bool *) found)[row->position] = true;
}

/* A few tags get a query each, which stops at its first row. Many share one pass. */
const char *
bk_first_tag_without_rows(const BkSegmentSource *source, const BkTerm *terms, int count)
{
	bool *found = palloc0(count * sizeof(bool));
	int per_query = count <= MAX_LISTED_TAGS ? 1 : count;

	for (int i = 0; i < count; i++)
	{
		if (i % per_query == 0)
			run_query((Receiver){.source = source,
								 .terms = terms + i,
								 .count = per_query,
								 .visit = mark_found,
								 .argument = found + i});
		if (!found[i])
			return terms[i].tag;
	}
	return NULL;
}
