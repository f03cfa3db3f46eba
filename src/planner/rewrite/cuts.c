/* Finding the cuts of an expression. */
#include "prelude.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "planner/rewrite/cuts.h"
#include "planner/rewrite/question.h"
#include "scan/node/columns.h"
#include "scan/time/steps.h"
#include "server/own.h"

static bool
is_time(const Node *value)
{
	return bk_is_time_type(getBaseType(exprType(value)));
}

/* One of the server's functions of a time, which fails for no time in use today. */
static bool
is_calendar_call(const Node *call)
{
	Oid function = bk_called_function(call);
	ListCell *item;

	foreach (item, OidIsValid(function) && bk_is_built_in(function) ? bk_call_arguments(call) : NIL)
		if (is_time(lfirst(item)))
			return true;
	return false;
}

/* Whether nothing but calendar calls lie between it and its column. */
static bool
is_calendar_expression(Node *node)
{
	ListCell *item;

	check_stack_depth();
	node = bk_without_relabeling(node);
	if (IsA(node, Var) || !contain_var_clause(node))
		return true;
	foreach (item, bk_call_arguments(node))
		if (!is_calendar_expression(lfirst(item)))
			return false;
	return is_calendar_call(node);
}

static bool
is_cut(Node *node, const Var *time)
{
	return getBaseType(time->vartype) == DATEOID ? is_calendar_expression(node)
												 : bk_chain_of((Expr *) node) != NIL;
}

typedef struct Search
{
	BkCuts found;
	bool is_vetted; /* bk_find_steps() has accepted an expression around this one */
} Search;

static bool
reads_other_than_keys(Node *node, void *context)
{
	if (node == NULL || list_member(((Search *) context)->found.keys, node))
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varno == BK_MAIN_TABLE;
	return expression_tree_walker(node, reads_other_than_keys, context);
}

/* Returns true if it fails. */
static bool
find_cuts(Node *node, void *context)
{
	Search *search = context;
	BkCuts *found = &search->found;

	if (!reads_other_than_keys(node, search))
		return false;

	Var *time = IsA(node, List) || IsA(node, CaseWhen) || IsA(node, TargetEntry)
					? NULL
					: bk_time_column_of((Expr *) node);

	if (time == NULL || !list_member_int(found->times, time->varattno) ||
		(found->time != NULL && !equal(found->time, time)))
	{
		found->blamed = IsA(node, Var) ? (Var *) node : NULL;
		return IsA(node, Var) || expression_tree_walker(node, find_cuts, search);
	}
	found->blamed = found->time = time;
	if (!search->is_vetted && !bk_find_steps((Expr *) node, &(List *){NIL}))
		return true;
	if (IsA(node, NullTest) && IsA(bk_without_relabeling((Node *) ((NullTest *) node)->arg), Var))
		return false;
	if (is_cut(node, time))
	{
		found->cuts = list_append_unique(list_copy(found->cuts), node);
		return false;
	}

	bool was_vetted = search->is_vetted;

	search->is_vetted = true;

	bool has_failed = IsA(node, Var) || expression_tree_walker(node, find_cuts, search);

	search->is_vetted = was_vetted;
	return has_failed;
}

bool
bk_add_cuts(BkCuts *cuts, const void *expression)
{
	Search search = {.found = *cuts};
	bool has_failed = find_cuts((Node *) expression, &search);

	if (has_failed)
		cuts->blamed = search.found.blamed;
	else
		*cuts = search.found;
	return !has_failed;
}

bool
bk_follows_from_keys(BkCuts *cuts, const void *expression)
{
	BkCuts trial = *cuts;
	bool follows = bk_add_cuts(&trial, expression);

	cuts->blamed = follows ? cuts->blamed : trial.blamed;
	return follows;
}

static bool
is_risky_function(Oid function, pg_attribute_unused() void *unused)
{
	return !get_func_leakproof(function) && function != F_LOWER_TEXT && function != F_UPPER_TEXT &&
		   function != F_TEXTCAT && function != F_CONCAT && function != F_TEXT_BPCHAR &&
		   function != F_INT8_INT4 && function != F_INT8_INT2 && function != F_INT4_INT2 &&
		   function != F_TEXTLIKE && function != F_JSONB_OBJECT_FIELD_TEXT;
}

static bool
may_fail(Node *node, void *unused)
{
	if (node == NULL || !contain_var_clause(node))
		return false;
	if (OidIsValid(bk_called_function(node)) && bk_chain_of((Expr *) node) != NIL)
		return false;
	return IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) || IsA(node, CoerceToDomain) ||
		   IsA(node, SubscriptingRef) ||
		   (!is_calendar_call(node) && check_functions_in_node(node, is_risky_function, NULL)) ||
		   expression_tree_walker(node, may_fail, unused);
}

bool
bk_cannot_fail(const void *expression)
{
	return !may_fail((Node *) expression, NULL);
}

static bool
grows_with_date(Node *key)
{
	Oid function = bk_called_function(key);

	return function == F_DATE_TIMESTAMP || function == F_TIMESTAMP_DATE ||
				   function == F_DATE_TRUNC_TEXT_TIMESTAMP
			   ? grows_with_date(llast(bk_call_arguments(key)))
			   : IsA(bk_without_relabeling(key), Var);
}

static bool
grows_with_time(Node *key)
{
	List *chain =
		bk_chain_of(bk_called_function(key) == F_DATE_TIMESTAMP && bk_chain_of((Expr *) key) == NIL
						? linitial(bk_call_arguments(key))
						: key);
	ListCell *item;

	foreach (item, chain)
	{
		const BkStep *step = lfirst(item);

		if (step->kind != BK_STEP_TO_LOCAL && step->kind != BK_STEP_TO_UTC &&
			step->kind != BK_STEP_DATE && step->kind != BK_STEP_TRUNCATE &&
			step->kind != BK_STEP_BIN && step->kind != BK_STEP_BUCKET)
			return false;
	}
	return chain != NIL;
}

int
bk_bucket_key(const List *keys, const Var *time)
{
	bool (*grows)(Node *) =
		getBaseType(time->vartype) == DATEOID ? grows_with_date : grows_with_time;

	for (int i = 0; i < list_length(keys); i++)
		if (equal(bk_time_column_of(list_nth(keys, i)), time) && grows(list_nth(keys, i)))
			return i;
	return -1;
}

void
bk_add_bounds(const Expr *condition, const Var *time, List **lower, List **upper)
{
	const OpExpr *test = (const OpExpr *) condition;

	for (int side = 0; side < 2 && IsA(test, OpExpr) && list_length(test->args) == 2; side++)
	{
		Node *bound = list_nth(test->args, 1 - side);

		if (!equal(bk_without_relabeling(list_nth(test->args, side)), time) ||
			contain_var_clause(bound) || contain_subplans(bound) || !is_time(bound))
			continue;

		int strategy = get_op_opfamily_strategy(
			test->opno, lookup_type_cache(DATEOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf);

		if (strategy == InvalidStrategy)
			continue;
		strategy = side == 0 ? strategy : BTCommuteStrategyNumber(strategy);
		if (strategy >= BTEqualStrategyNumber)
			*lower = lappend(*lower, bound);
		if (strategy <= BTEqualStrategyNumber)
			*upper = lappend(*upper, bound);
	}
}
