/* Finding the shifts and the cuts in an expression. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat/timescale.h"
#include "scan/time/steps.h"
#include "server/own.h"

#define NO_ARGUMENT (-1)

/* A function of the server's that is a step. */
typedef struct Form
{
	Oid function;
	BkStepKind kind;
	int time; /* the places of its arguments */
	int argument;
	bool is_local; /* it first converts a timestamptz to the session's zone */
} Form;

static const Form forms[] = {
	{F_TIMEZONE_TEXT_TIMESTAMPTZ, BK_STEP_TO_LOCAL, 1, 0, false},
	{F_TIMESTAMP_TIMESTAMPTZ, BK_STEP_TO_LOCAL, 0, NO_ARGUMENT, false},
	{F_TIMEZONE_TEXT_TIMESTAMP, BK_STEP_TO_UTC, 1, 0, false},
	{F_TIMESTAMPTZ_TIMESTAMP, BK_STEP_TO_UTC, 0, NO_ARGUMENT, false},
	{F_TIMESTAMP_PL_INTERVAL, BK_STEP_ADD, 0, 1, false},
	{F_TIMESTAMPTZ_PL_INTERVAL, BK_STEP_ADD, 0, 1, false},
	{F_TIMEZONE_INTERVAL_TIMESTAMPTZ, BK_STEP_ADD, 1, 0, false},
	{F_TIMESTAMP_MI_INTERVAL, BK_STEP_SUBTRACT, 0, 1, false},
	{F_TIMESTAMPTZ_MI_INTERVAL, BK_STEP_SUBTRACT, 0, 1, false},
	{F_TIMEZONE_INTERVAL_TIMESTAMP, BK_STEP_SUBTRACT, 1, 0, false},
	{F_DATE_TIMESTAMP, BK_STEP_DATE, 0, NO_ARGUMENT, false},
	{F_DATE_TIMESTAMPTZ, BK_STEP_DATE, 0, NO_ARGUMENT, true},
	{F_DATE_TRUNC_TEXT_TIMESTAMP, BK_STEP_TRUNCATE, 1, 0, false},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, BK_STEP_TRUNCATE, 1, 0, true},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, BK_STEP_TRUNCATE, 1, 0, true},
	{F_EXTRACT_TEXT_TIMESTAMP, BK_STEP_FIELD, 1, 0, false},
	{F_EXTRACT_TEXT_TIMESTAMPTZ, BK_STEP_FIELD, 1, 0, true},
	{F_DATE_PART_TEXT_TIMESTAMP, BK_STEP_FIELD, 1, 0, false},
	{F_DATE_PART_TEXT_TIMESTAMPTZ, BK_STEP_FIELD, 1, 0, true},
	{F_TO_CHAR_TIMESTAMP_TEXT, BK_STEP_FORMAT, 0, 1, false},
	{F_TO_CHAR_TIMESTAMPTZ_TEXT, BK_STEP_FORMAT, 0, 1, true},
	{F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, BK_STEP_BIN, 1, 0, false},
	{F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, BK_STEP_BIN, 1, 0, false},
};

static const Form *
form_of(const Node *call)
{
	Oid function = bk_called_function(call);

	for (Size i = 0; i < lengthof(forms); i++)
		if (forms[i].function == function)
			return &forms[i];
	return NULL;
}

static Oid
base_type(const Node *value)
{
	return getBaseType(exprType(value));
}

static List *
with_step(List *chain, BkStepKind kind, bool has_zone, List *arguments)
{
	BkStep *step = palloc(sizeof(BkStep));

	*step = (BkStep){kind, has_zone, arguments};
	return lappend(chain, step);
}

static List *
argument_at(const Node *call, int place)
{
	List *arguments = bk_call_arguments(call);

	return place >= 0 && place < list_length(arguments) ? list_make1(list_nth(arguments, place))
														: NIL;
}

/* Whether only this argument of the call reads a column. */
static bool
varies_only_in(const Node *call, int place)
{
	ListCell *item;

	foreach (item, bk_call_arguments(call))
		if (contain_var_clause(lfirst(item)) != (foreach_current_index(item) == place))
			return false;
	return true;
}

/* Whether the value is a timestamp column after some shifts, which it appends. */
static bool
find_shifts(Node *value, List **chain)
{
	check_stack_depth();
	value = bk_without_relabeling(value);
	if (IsA(value, Var))
		return base_type(value) == TIMESTAMPOID || base_type(value) == TIMESTAMPTZOID;

	const Form *form = form_of(value);

	if (form == NULL || form->kind >= BK_STEP_DATE || !varies_only_in(value, form->time) ||
		!find_shifts(list_nth(bk_call_arguments(value), form->time), chain))
		return false;

	/* AT TIME ZONE with an interval adds it as it is. */
	*chain = with_step(*chain, form->kind, exprType(value) == TIMESTAMPTZOID && form->time == 0,
					   argument_at(value, form->argument));
	return true;
}

static List *
chain_of_form(Node *call, const Form *form)
{
	List *chain = NIL, *arguments = argument_at(call, form->argument);

	if (form->kind < BK_STEP_DATE || !varies_only_in(call, form->time) ||
		!find_shifts(list_nth(bk_call_arguments(call), form->time), &chain))
		return NIL;
	if (form->is_local)
		chain = with_step(chain, BK_STEP_TO_LOCAL, true, argument_at(call, 2));
	else
		arguments = list_concat(arguments, argument_at(call, 2));
	return with_step(chain, form->kind, false, arguments);
}

static bool
is_epoch(Node *value)
{
	const Form *form = form_of(value);
	const Const *unit =
		form != NULL && form->kind == BK_STEP_FIELD ? linitial(bk_call_arguments(value)) : NULL;

	return unit != NULL && IsA(unit, Const) && !unit->constisnull &&
		   pg_strcasecmp(TextDatumGetCString(unit->constvalue), "epoch") == 0;
}

/* floor(extract(epoch FROM time) / n) */
static List *
chain_of_epoch(Node *quotient)
{
	Oid function = bk_called_function(quotient);
	bool divides =
		(function == F_NUMERIC_DIV || function == F_FLOAT8DIV) && varies_only_in(quotient, 0);
	Node *seconds = divides ? linitial(bk_call_arguments(quotient)) : quotient;
	List *chain = NIL;

	if (!is_epoch(seconds) || !find_shifts(lsecond(bk_call_arguments(seconds)), &chain))
		return NIL;
	return with_step(chain, BK_STEP_EPOCH, false, divides ? argument_at(quotient, 1) : NIL);
}

static List *
chain_of_comparison(const OpExpr *call)
{
	int side = varies_only_in((Node *) call, 0) ? 0 : 1;
	Node *time = list_nth(call->args, side), *bound = list_nth(call->args, 1 - side);
	Oid function = bk_called_function((Node *) call);
	bool is_range = function == F_RANGE_CONTAINS_ELEM || function == F_ELEM_CONTAINED_BY_RANGE;
	bool has_zone = base_type(time) == TIMESTAMPTZOID;
	List *chain = NIL;

	if (!varies_only_in((Node *) call, side) || !find_shifts(time, &chain))
		return NIL;
	if (is_range)
		return base_type(bound) == TSRANGEOID || base_type(bound) == TSTZRANGEOID
				   ? with_step(chain, BK_STEP_WITHIN_RANGE, has_zone, list_make1(bound))
				   : NIL;

	/* The server's only tests between two times are the six comparisons. */
	if (!bk_is_time_type(base_type(bound)))
		return NIL;
	if (!has_zone && base_type(bound) == TIMESTAMPTZOID)
		return with_step(with_step(chain, BK_STEP_TO_UTC, false, NIL), BK_STEP_COMPARE, true,
						 list_make1(bound));
	return with_step(chain, BK_STEP_COMPARE, has_zone, list_make1(bound));
}

/* time_bucket(width, time [, zone] [, origin] [, offset]) */
static List *
chain_of_bucket(Node *call)
{
	List *rest = list_copy_tail(bk_call_arguments(call), 2), *chain = NIL;

	if (!varies_only_in(call, 1) || !find_shifts(lsecond(bk_call_arguments(call)), &chain))
		return NIL;
	if (rest != NIL && exprType(linitial(rest)) == TEXTOID)
	{
		/* With a zone, the origin and the offset are converted too. */
		for (int i = 1; i < list_length(rest); i++)
			if (!IsA(list_nth(rest, i), Const) || !list_nth_node(Const, rest, i)->constisnull)
				return NIL;
		chain = with_step(chain, BK_STEP_TO_LOCAL, true, argument_at(call, 2));
		rest = NIL;
	}
	return with_step(chain, BK_STEP_BUCKET, false, list_concat(argument_at(call, 0), rest));
}

List *
bk_chain_of(Expr *expression)
{
	Node *call = bk_without_relabeling((Node *) expression);
	const Form *form = form_of(call);
	Oid function = bk_called_function(call);

	if (form != NULL)
		return is_epoch(call) ? NIL : chain_of_form(call, form);
	if (function == F_FLOOR_NUMERIC || function == F_FLOOR_FLOAT8)
		return chain_of_epoch(linitial(bk_call_arguments(call)));
	if (is_opclause(call) && bk_is_built_in(function) && exprType(call) == BOOLOID &&
		list_length(bk_call_arguments(call)) == 2)
		return chain_of_comparison((OpExpr *) call);
	return bk_is_time_bucket(function) ? chain_of_bucket(call) : NIL;
}

/* Beyond arithmetic on times, a part of an expression may be guarded because it would fail. */
static bool
may_need_guard(Node *node, void *unused)
{
	Oid function = node != NULL ? bk_called_function(node) : InvalidOid;

	if (node == NULL || IsA(node, Const) || IsA(node, SQLValueFunction))
		return false;
	if (IsA(node, Param))
		return ((Param *) node)->paramkind != PARAM_EXTERN;
	if (OidIsValid(function) &&
		(!bk_is_built_in(function) || !bk_is_time_type(exprType(node)) ||
		 (form_of(node) == NULL && !is_opclause(node) && function != F_NOW &&
		  function != F_TIMESTAMPTZ_DATE && function != F_TIMESTAMP_DATE)))
		return true;
	if (!OidIsValid(function) && !IsA(node, List) && !IsA(node, RelabelType))
		return true;
	return expression_tree_walker(node, may_need_guard, unused);
}

typedef struct Search
{
	List *chains;
	bool is_guarded; /* the server may skip this part */
} Search;

/* Returns true if the column is used outside any chain. */
static bool
find_chains(Node *node, void *context)
{
	Search *search = context;
	ListCell *item;

	if (node == NULL || IsA(node, Var))
		return node != NULL;
	if (IsA(node, NullTest) && IsA(bk_without_relabeling((Node *) ((NullTest *) node)->arg), Var))
		return false;

	List *chain = bk_chain_of((Expr *) node);
	bool was_guarded = search->is_guarded;

	foreach (item, chain)
		if (was_guarded && may_need_guard((Node *) ((BkStep *) lfirst(item))->arguments, NULL))
			return true;
	if (chain != NIL)
	{
		search->chains = lappend(search->chains, chain);
		return false;
	}
	search->is_guarded |= !IsA(node, List) && !IsA(node, RelabelType) && !IsA(node, CoerceViaIO) &&
						  !OidIsValid(bk_called_function(node));

	bool has_failed = expression_tree_walker(node, find_chains, search);

	search->is_guarded = was_guarded;
	return has_failed;
}

Var *
bk_time_column_of(Expr *expression)
{
	List *columns = pull_var_clause((Node *) expression, PVC_INCLUDE_PLACEHOLDERS);
	Var *first = columns != NIL ? linitial(columns) : NULL;
	ListCell *item;

	if (first == NULL || !IsA(first, Var) || !bk_is_time_type(getBaseType(first->vartype)))
		return NULL;
	foreach (item, columns)
		if (!equal(lfirst(item), first))
			return NULL;
	return first;
}

bool
bk_find_steps(Expr *expression, List **chains)
{
	Search search = {0};

	if (contain_subplans((Node *) expression) || contain_volatile_functions((Node *) expression))
		return false;
	if (getBaseType(bk_time_column_of(expression)->vartype) == DATEOID)
		return true;
	if (find_chains((Node *) expression, &search))
		return false;
	*chains = list_concat(*chains, search.chains);
	return true;
}
