/*
 * A report is one aggregate over its source, so that the planner can use indexes, partitions, the
 * batch scan and Citus's workers:
 *
 *   SELECT bitkit_funnel_agg(id, at, CASE WHEN event = 'view' THEN 2 ... END, label, rules)
 *   FROM source WHERE keys AND event = ANY (...) AND at >= since AND at < until + within
 */
#include "prelude.h"

#include "catalog/pg_inherits.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "audience/funnel_report/query.h"
#include "audience/keys.h"
#include "compat/citus.h"
#include "dictionary/functions.h"
#include "server/catalog.h"
#include "server/sql.h"

/* The aggregate skips other events by itself. A filter pays only if there are many of them. */
#define FILTERED_SHARE 0.6

typedef struct Column
{
	AttrNumber number;
	const char *name;
	const char *sql;
	Oid type; /* under any domain */
	Oid collation;
} Column;

static Column
find_column(Oid source, const char *name)
{
	Column column = {.number = bk_find_column(source, name)};

	column.name = get_attname(source, column.number, false);
	column.sql = quote_identifier(column.name);
	get_atttypetypmodcoll(source, column.number, &column.type, &(int32){0}, &column.collation);
	column.type = getBaseType(column.type);
	return column;
}

static __attribute__((noreturn)) void
wrong_type(const Column *column, const char *argument, const char *rule, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot use column \"%s\" of type %s as \"%s\" of a funnel", column->name,
				   format_type_be(column->type), argument),
			errdetail("%s", rule), errhint("%s", hint));
}

static const char *
cast_sql(const char *value, Oid type)
{
	return psprintf(
		"%s::%s", value,
		format_type_extended(type, -1, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
}

/* Ids are told apart by their bytes. */
static BkKeyType
id_type_of(const Column *id)
{
	if (id->type == INT2OID || id->type == INT4OID || id->type == INT8OID)
		return BK_KEY_INTEGER;
	if (id->type == UUIDOID || id->type == BYTEAOID)
		return id->type == UUIDOID ? BK_KEY_UUID : BK_KEY_BYTEA;
	if ((id->type != TEXTOID && id->type != VARCHAROID && id->type != BPCHAROID) ||
		!get_collation_isdeterministic(id->collation))
		wrong_type(id, "id",
				   "An id must be an integer, a uuid, bytea, or text of a deterministic collation.",
				   "Read a view that casts the column, after lower() if case must not count.");
	return BK_KEY_TEXT;
}

/* A time without a zone is taken as UTC, in which every day has 24 hours. */
static const char *
time_sql(const Column *at)
{
	if (at->type == TIMESTAMPTZOID)
		return cast_sql(at->sql, TIMESTAMPTZOID);
	if (at->type != TIMESTAMPOID && at->type != DATEOID)
		wrong_type(at, "at", "A time must be a timestamp, with or without a time zone, or a date.",
				   "Read a view that converts the column, for example with to_timestamp().");
	return psprintf("(%s AT TIME ZONE INTERVAL '0')", cast_sql(at->sql, TIMESTAMPOID));
}

/* A bound as a comparison with the column would read it. */
static Timestamp
bound_for(const Column *at, TimestampTz bound)
{
	return at->type == TIMESTAMPTZOID ? bound
									  : DatumGetTimestamp(DirectFunctionCall1(
											timestamptz_timestamp, TimestampTzGetDatum(bound)));
}

/* The different events that a request names. They are compared as the column's type does it. */
typedef struct Events
{
	Column column;
	TypeCacheEntry *type;
	const char *equals; /* the column and its operator */
	List *values;
	List *kinds;
	StringInfoData cases;
	StringInfoData literals;
} Events;

static void
begin_events(Events *events, Column column)
{
	*events = (Events){column, .type = lookup_type_cache(column.type, TYPECACHE_EQ_OPR_FINFO)};
	if (!OidIsValid(events->type->eq_opr) || !OidIsValid(get_array_type(column.type)))
		wrong_type(&column, "event", "An event must be one value that can be compared.",
				   "Read a view that has the event's name as text.");
	events->equals =
		psprintf("%s %s", cast_sql(column.sql, column.type), bk_equality_sql(column.type));
	initStringInfo(&events->cases);
	initStringInfo(&events->literals);
}

/* BK_KIND_OTHER unless the request names it. */
static int
kind_of_value(Events *events, Datum value)
{
	for (int i = 0; i < list_length(events->kinds); i++)
		if (DatumGetBool(FunctionCall2Coll(&events->type->eq_opr_finfo, events->column.collation,
										   *(Datum *) list_nth(events->values, i), value)))
			return list_nth_int(events->kinds, i);
	return BK_KIND_OTHER;
}

/* Returns the kind that the event already has, or else gives it this one. */
static int
add_event(Events *events, char *name, int kind)
{
	Oid input, parameter;

	CHECK_FOR_INTERRUPTS();
	getTypeInputInfo(events->column.type, &input, &parameter);

	Datum *parsed = palloc(sizeof(Datum));
	const char *literal = cast_sql(quote_literal_cstr(name), events->column.type);

	*parsed = OidInputFunctionCall(input, name, parameter, -1);
	if (kind_of_value(events, *parsed) != BK_KIND_OTHER)
		return kind_of_value(events, *parsed);
	appendStringInfo(&events->literals, "%s%s", events->literals.len > 0 ? ", " : "", literal);
	appendStringInfo(&events->cases, " WHEN %s %s THEN %d", events->equals, literal, kind);
	events->values = lappend(events->values, parsed);
	events->kinds = lappend_int(events->kinds, kind);
	return kind;
}

static void
add_events(Events *events, const BkFunnelRequest *request, BkFunnelRules *rules)
{
	ListCell *item;

	foreach (item, request->steps)
	{
		int step = foreach_current_index(item);

		rules->steps_of_kind[add_event(events, lfirst(item), BK_KIND_OF_STEP(step))] |= 1U << step;
	}
	foreach (item, request->excluded)
		if (add_event(events, lfirst(item), BK_KIND_EXCLUDED) != BK_KIND_EXCLUDED)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("event \"%s\" is both a step of the funnel and excluded from it",
						   (char *) lfirst(item)));
}

/* At least this share of the source's rows has one of the events, going by its statistics. */
static double
share_of_rows(Events *events, Oid source)
{
	HeapTuple statistics =
		SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(source),
						Int16GetDatum(events->column.number), BoolGetDatum(has_subclass(source)));
	AttStatsSlot common;
	double share = 0;

	if (statistics == NULL)
		return 0;
	(void) get_attstatsslot(&common, statistics, STATISTIC_KIND_MCV, InvalidOid,
							ATTSTATSSLOT_VALUES | ATTSTATSSLOT_NUMBERS);
	ReleaseSysCache(statistics);
	for (int i = 0; i < common.nvalues; i++)
		if (kind_of_value(events, common.values[i]) != BK_KIND_OTHER)
			share += common.numbers[i];
	return share;
}

enum
{
	PARAMETER_RULES,
	PARAMETER_FROM,
	PARAMETER_TO,
	PARAMETER_COUNT
};

/* Nothing before the first start matters, nor after the last one's window. */
static void
restrict_time(StringInfo sql, const Column *at, Timestamp since, Timestamp until, uint64 within,
			  Datum *parameters)
{
	int128 end = (int128) until + within;

	parameters[PARAMETER_FROM] = TimestampGetDatum(since);
	parameters[PARAMETER_TO] = TimestampGetDatum(IS_VALID_TIMESTAMP(end) ? (Timestamp) end : 0);
	if (!TIMESTAMP_IS_NOBEGIN(since))
		appendStringInfo(sql, " AND %s OPERATOR(pg_catalog.>=) $%d", at->sql, PARAMETER_FROM + 1);
	if (IS_VALID_TIMESTAMP(end))
		appendStringInfo(sql, " AND %s OPERATOR(pg_catalog.<) $%d", at->sql, PARAMETER_TO + 1);
}

static void
run_query(const char *sql, Oid bound_type, Datum *parameters, BkFunnelSummary *summary)
{
	Oid types[PARAMETER_COUNT] = {INT8ARRAYOID, bound_type, bound_type};
	bool is_null;

	SPI_connect();
	if (SPI_execute_with_args(sql, PARAMETER_COUNT, types, parameters, NULL, true, 0) !=
			SPI_OK_SELECT ||
		SPI_processed != 1)
		elog(ERROR, "could not run \"%s\"", sql);

	Datum bytes = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null);

	if (!is_null)
		bk_summary_read(summary, DatumGetByteaPP(bytes));
	SPI_finish();
}

BkFunnelSummary *
bk_summarize_funnel(const BkFunnelRequest *request)
{
	LockRelationOid(request->source, AccessShareLock);
	bk_require_relation(request->source);

	Column id = find_column(request->source, request->id);
	Column at = find_column(request->source, request->at);
	BkKeyType id_type = id_type_of(&id);
	const char *time = time_sql(&at);
	Timestamp until = bound_for(&at, request->until);
	BkFunnelRules *rules = palloc(sizeof(BkFunnelRules));
	Datum parameters[PARAMETER_COUNT];
	BkDictionary dictionary;
	StringInfoData sql;
	Events events;

	*rules = (BkFunnelRules){.ordering = request->ordering,
							 .within = request->within,
							 .until = bk_event_time(until),
							 .has_labels = request->breakdown != NULL,
							 .lists_keys = OidIsValid(request->dictionary),
							 .step_count = list_length(request->steps)};
	begin_events(&events, find_column(request->source, request->event));
	add_events(&events, request, rules);
	if (rules->lists_keys)
	{
		bk_require_numbering_node();
		bk_dictionary_open_for(&dictionary, request->dictionary, id_type, ACL_SELECT);
		bk_dictionary_close(&dictionary);
	}

	initStringInfo(&sql);
	appendStringInfo(
		&sql, "SELECT %s(%s, %s, CASE%s ELSE %d END, %s, $%d) FROM %s WHERE %s",
		bk_extension_sql(bk_distribution_column(request->source) == id.number
							 ? "bitkit_funnel_shard_agg"
							 : "bitkit_funnel_agg"),
		cast_sql(id.sql, bk_dictionary_sql_type(id_type)), time, events.cases.data, BK_KIND_OTHER,
		cast_sql(rules->has_labels ? find_column(request->source, request->breakdown).sql : "''",
				 TEXTOID),
		PARAMETER_RULES + 1, bk_relation_sql(request->source),
		bk_keys_condition(request->source, request->keys, NULL));
	if (request->ordering != BK_STRICT && share_of_rows(&events, request->source) < FILTERED_SHARE)
		appendStringInfo(&sql, " AND %s ANY (ARRAY[%s])", events.equals, events.literals.data);
	restrict_time(&sql, &at, bound_for(&at, request->since), until, request->within, parameters);
	parameters[PARAMETER_RULES] = PointerGetDatum(bk_rules_to_array(rules));

	BkFunnelSummary *summary = bk_summary_create(rules, id_type);

	run_query(sql.data, at.type == TIMESTAMPTZOID ? TIMESTAMPTZOID : TIMESTAMPOID, parameters,
			  summary);
	return summary;
}
