/*
 * A rollup's today is the day that it would give an event that happened now. To find it, the time
 * in the expression of its key `day` is replaced, and the expression is evaluated:
 *
 *   (at AT TIME ZONE 'Asia/Tokyo')::date        =>   (now() AT TIME ZONE 'Asia/Tokyo')::date
 *   (to_timestamp(t) AT TIME ZONE zone)::date   =>   (now() AT TIME ZONE 'Europe/Paris')::date
 *
 * In the second, `zone` must be a key too. Its value comes from the rows that the caller will read.
 */
#include "prelude.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "audience/segment/days.h"
#include "audience/segment/rows.h"
#include "audience/segment/today.h"
#include "rollup/define/rollup.h"

typedef struct Substitution
{
	BkSegmentSource *source;
	const List *tags;
	TimestampTz instant;
	bool has_time;
	bool has_no_rows;
} Substitution;

BkAsOf
bk_as_of_argument(FunctionCallInfo fcinfo, int argument)
{
	BkAsOf now = {.is_instant = true, .instant = GetCurrentTransactionStartTimestamp()};
	Datum given = PG_GETARG_DATUM(argument);
	Oid *types;
	int count;

	if (PG_ARGISNULL(argument))
		return now;
	(void) get_func_signature(fcinfo->flinfo->fn_oid, &types, &count);
	if (types[argument] == TIMESTAMPOID)
		given = DirectFunctionCall1(timestamp_date, given);
	else if (types[argument] != DATEOID)
		return TIMESTAMP_IS_NOEND(DatumGetTimestampTz(given))
				   ? now
				   : (BkAsOf){.is_instant = true, .instant = DatumGetTimestampTz(given)};
	return DATE_IS_NOEND(DatumGetDateADT(given)) ? now : (BkAsOf){.date = DatumGetDateADT(given)};
}

static Node *
constant(Oid type, Oid collation, NullableDatum value)
{
	return (Node *) makeConst(type, -1, collation, get_typlen(type), value.value, value.isnull,
							  get_typbyval(type));
}

/* Replaces the innermost instants that depend on the row. */
static Node *
replace_instants(Node *node, void *context)
{
	Substitution *substitution = context;
	bool had_time = substitution->has_time;

	if (node == NULL)
		return NULL;
	substitution->has_time = false;

	Node *result = expression_tree_mutator(node, replace_instants, context);

	if (!substitution->has_time && (IsA(node, Var) || IsA(node, FuncExpr) || IsA(node, OpExpr)) &&
		getBaseType(exprType(node)) == TIMESTAMPTZOID && contain_var_clause(node))
	{
		result = constant(TIMESTAMPTZOID, InvalidOid,
						  (NullableDatum){.value = TimestampTzGetDatum(substitution->instant)});
		substitution->has_time = true;
	}
	substitution->has_time |= had_time;
	return result;
}

/* A column with no time zone is taken to have the session's local time. */
static Node *
replace_local_times(Node *node, void *context)
{
	Substitution *substitution = context;
	Oid type = node != NULL && IsA(node, Var) ? getBaseType(exprType(node)) : InvalidOid;

	if (type != TIMESTAMPOID && type != DATEOID)
		return expression_tree_mutator(node, replace_local_times, context);
	substitution->has_time = true;
	return constant(type, InvalidOid,
					(NullableDatum){.value = DirectFunctionCall1(
										type == DATEOID ? timestamptz_date : timestamptz_timestamp,
										TimestampTzGetDatum(substitution->instant))});
}

static __attribute__((noreturn)) void
no_single_today(const BkSegmentSource *source, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot tell which day is today in \"%s\"", source->name),
			errdetail("%s", detail), errhint("Pass a date as as_of."));
}

static Node *
replace_keys(Node *node, void *context)
{
	Substitution *substitution = context;
	BkSegmentSource *source = substitution->source;
	const BkRollupQuery *query = bk_rollup(source->day->view)->query;
	ListCell *item;

	foreach (item, node != NULL && source->day->view == source->relation ? query->keys : NIL)
	{
		const TargetEntry *key = lfirst(item);

		if (key->resjunk || !equal(key->expr, node))
			continue;

		const char *name = get_attname(source->relation, key->resno, false);
		NullableDatum value = {.isnull = true};
		int count = bk_distinct_values(source, substitution->tags, name, &value);

		if (count > 1)
			no_single_today(source, psprintf("Its day depends on \"%s\", and keys allows several "
											 "values of that.",
											 name));
		substitution->has_no_rows |= count == 0;
		return constant(exprType(node), exprCollation(node), value);
	}
	return expression_tree_mutator(node, replace_keys, context);
}

static NullableDatum
evaluate_as_rollup(Oid view, Node *expression)
{
	BkRollup *rollup = bk_rollup(view);
	const char *refusal = bk_rollup_unrunnable(rollup);
	NullableDatum day;

	if (refusal != NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot compute the day of rollup \"%s\" as its owner", get_rel_name(view)),
				errdetail("%s", refusal), errhint("Pass a date as as_of."));

	BkRoleSwitch role = bk_enter_rollup(rollup);
	EState *executor = CreateExecutorState();

	day.value = ExecEvalExprSwitchContext(ExecPrepareExpr((Expr *) expression, executor),
										  GetPerTupleExprContext(executor), &day.isnull);
	FreeExecutorState(executor);
	bk_leave_role(role);
	return day;
}

DateADT
bk_source_today(BkSegmentSource *source, BkAsOf as_of, const List *tags)
{
	if (!as_of.is_instant)
		return as_of.date;

	const BkDayDefinition *definition = bk_day_definition(source);
	DateADT local_date = bk_date_of_instant(source, as_of.instant);

	if (definition->expression == NULL || bk_rollup_if_any(definition->view) == NULL ||
		expression_returns_set((Node *) definition->expression))
		return local_date;

	Substitution substitution = {source, tags, .instant = as_of.instant};
	Node *expression = replace_instants((Node *) definition->expression, &substitution);

	if (!substitution.has_time)
		expression = replace_local_times(expression, &substitution);
	if (!substitution.has_time)
		return local_date;
	if (contain_var_clause(expression))
		expression = replace_keys(expression, &substitution);
	if (contain_var_clause(expression))
		no_single_today(source, "Its day depends on a column that is neither a time nor one of its "
								"keys.");
	if (substitution.has_no_rows)
		return local_date;

	NullableDatum day = evaluate_as_rollup(definition->view, expression);

	return day.isnull ? local_date : bk_date_of_day(source, day.value);
}
