/* The days of a segment's source. */
#include "prelude.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "audience/segment/days.h"
#include "compat/executor.h"
#include "rollup/define/rollup.h"
#include "server/own.h"

typedef struct ZonedCall
{
	Oid result;
	Expr *zone;
} ZonedCall;

/* Finds the outermost call that takes a zone. */
static bool
find_zoned_call(Node *node, void *found)
{
	Oid function = node != NULL ? bk_called_function(node) : InvalidOid;
	const char *name = OidIsValid(function) ? get_func_name(function) : "";
	int position = strcmp(name, "timezone") == 0                                         ? 0
				   : strcmp(name, "date_trunc") == 0 || strcmp(name, "time_bucket") == 0 ? 2
																						 : -1;

	if (position < 0 || list_length(bk_call_arguments(node)) < Max(position + 1, 2))
		return expression_tree_walker(node, find_zoned_call, found);
	*(ZonedCall *) found = (ZonedCall){exprType(node), list_nth(bk_call_arguments(node), position)};
	return true;
}

/* The zone whose days an expression gives, if it is a constant; or NULL. */
static text *
zone_of(Node *day)
{
	ZonedCall call;

	/* An instant that is then cast to a date has the session's date, whatever zone made it. */
	if (!find_zoned_call(day, &call) ||
		(call.result == TIMESTAMPTZOID) != (getBaseType(exprType(day)) == TIMESTAMPTZOID))
		return NULL;

	const Const *zone =
		(Const *) (IsA(call.zone, NamedArgExpr) ? ((NamedArgExpr *) call.zone)->arg : call.zone);

	return IsA(zone, Const) && zone->consttype == TEXTOID && !zone->constisnull
			   ? DatumGetTextPCopy(zone->constvalue)
			   : NULL;
}

static void trace_relation(BkDayDefinition *definition, Oid relation, AttrNumber column);

/* It may change the query. */
static void
trace_column(BkDayDefinition *definition, Oid view, Query *query, AttrNumber column)
{
	ListCell *item;

	check_stack_depth();
	bk_inline_grouping(query);

	/* A continuous aggregate unites stored days with a query that says how they were made. */
	foreach (item, query->setOperations != NULL ? query->rtable : NIL)
		if (lfirst_node(RangeTblEntry, item)->rtekind == RTE_SUBQUERY &&
			definition->expression == NULL)
			trace_column(definition, view, lfirst_node(RangeTblEntry, item)->subquery, column);

	const TargetEntry *output = get_tle_by_resno(query->targetList, column);

	if (output == NULL || query->setOperations != NULL)
		return;

	const Var *passed = (Var *) bk_without_relabeling((Node *) output->expr);

	if (!IsA(passed, Var))
	{
		*definition = (BkDayDefinition){view, output->expr, zone_of((Node *) output->expr)};
		return;
	}

	const RangeTblEntry *entry =
		passed->varlevelsup == 0 ? rt_fetch(passed->varno, query->rtable) : NULL;

	if (entry != NULL && entry->rtekind == RTE_RELATION)
		trace_relation(definition, entry->relid, passed->varattno);
	else if (entry != NULL && entry->rtekind == RTE_SUBQUERY)
		trace_column(definition, view, entry->subquery, passed->varattno);
}

/* A copy of the query that defines a rollup, a view or a materialized view; or NULL. */
static Query *
query_of(Relation relation)
{
	const BkRollup *rollup = relation->rd_rel->relkind == RELKIND_VIEW
								 ? bk_rollup_if_any(RelationGetRelid(relation))
								 : NULL;

	if (rollup != NULL)
		return copyObject(rollup->query->tree);
	for (int i = 0; relation->rd_rules != NULL && i < relation->rd_rules->numLocks; i++)
		if (relation->rd_rules->rules[i]->event == CMD_SELECT)
			return copyObject(linitial_node(Query, relation->rd_rules->rules[i]->actions));
	return NULL;
}

static void
trace_relation(BkDayDefinition *definition, Oid relation, AttrNumber column)
{
	Relation table = relation_open(relation, AccessShareLock);
	Query *query = query_of(table);

	if (query != NULL)
		trace_column(definition, relation, query, column);
	else if (column > 0 && get_attgenerated(relation, column) != '\0')
		definition->zone = zone_of(build_column_default(table, column));
	relation_close(table, AccessShareLock);
}

const BkDayDefinition *
bk_day_definition(BkSegmentSource *source)
{
	if (source->day == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(source));

		source->day = palloc0(sizeof(BkDayDefinition));
		trace_relation(source->day, source->relation, get_attnum(source->relation, "day"));
		MemoryContextSwitchTo(caller);
	}
	return source->day;
}

static DateADT
date_of_timestamp(Timestamp local)
{
	return DatumGetDateADT(DirectFunctionCall1(timestamp_date, TimestampGetDatum(local)));
}

static Timestamp
local_time(const text *zone, TimestampTz instant)
{
	return DatumGetTimestamp(
		zone != NULL ? DirectFunctionCall2(timestamptz_zone, PointerGetDatum(zone),
										   TimestampTzGetDatum(instant))
					 : DirectFunctionCall1(timestamptz_timestamp, TimestampTzGetDatum(instant)));
}

DateADT
bk_date_of_instant(BkSegmentSource *source, TimestampTz instant)
{
	return date_of_timestamp(local_time(bk_day_definition(source)->zone, instant));
}

/* A timestamptz does not say whose midnight it is. Where the source does not either, none is
 * guessed. */
DateADT
bk_date_of_day(BkSegmentSource *source, Datum day)
{
	if (source->day_type == DATEOID)
		return DatumGetDateADT(day);

	Timestamp time = DatumGetTimestamp(day);

	if (source->day_type == TIMESTAMPOID || TIMESTAMP_NOT_FINITE(time))
		return date_of_timestamp(time);

	DateADT date = bk_date_of_instant(source, time);

	if (bk_day_definition(source)->zone != NULL ||
		DatumGetTimestampTz(DirectFunctionCall1(date_timestamptz, DateADTGetDatum(date))) == time)
		return date;
	if (time % USECS_PER_DAY != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("day \"%s\" of segment source \"%s\" is not at midnight",
					   timestamptz_to_str(time), source->name),
				errdetail("It must be a midnight in the session's time zone or in UTC."),
				errhint("Create a view that has (day AT TIME ZONE 'your zone')::date AS day."));
	return date_of_timestamp(time);
}
