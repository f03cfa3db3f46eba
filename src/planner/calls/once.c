/* Moving an argument that is the same for every row into a subquery, and estimating it there. */
#include "prelude.h"

#include "access/transam.h"
#include "commands/extension.h"
#include "lib/ilist.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "planner/hooks.h"
#include "planner/calls/once.h"
#include "planner/calls/checks.h"
#include "planner/calls/guards.h"

/*
 * Whether the node may depend on the row, or on the expression around it. Any kind that is not
 * listed may. `context` is not NULL below a node that gives a CaseTestExpr its value.
 */
static bool
is_tied_to_its_place(Node *node, void *context)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
			return ((Var *) node)->varlevelsup == 0;
		case T_Param:
			return ((Param *) node)->paramkind != PARAM_EXTERN;
		case T_CaseTestExpr:
			return context == NULL;
		case T_CaseExpr:
			return is_tied_to_its_place((Node *) ((CaseExpr *) node)->arg, context) ||
				   expression_tree_walker(node, is_tied_to_its_place,
										  ((CaseExpr *) node)->arg != NULL ? node : context);
		case T_ArrayCoerceExpr:
			return is_tied_to_its_place((Node *) ((ArrayCoerceExpr *) node)->arg, context) ||
				   is_tied_to_its_place((Node *) ((ArrayCoerceExpr *) node)->elemexpr, node);
		case T_SubLink:
			return (((SubLink *) node)->subLinkType != EXPR_SUBLINK &&
					((SubLink *) node)->subLinkType != ARRAY_SUBLINK) ||
				   contain_vars_of_level(node, 0) || contain_aggs_of_level(node, 0);
		case T_ArrayExpr:
		case T_BooleanTest:
		case T_BoolExpr:
		case T_CaseWhen:
		case T_CoalesceExpr:
		case T_CoerceToDomain:
		case T_CoerceViaIO:
		case T_Const:
		case T_DistinctExpr:
		case T_FieldSelect:
		case T_FuncExpr:
		case T_List:
		case T_MinMaxExpr:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OpExpr:
		case T_RelabelType:
		case T_RowExpr:
		case T_ScalarArrayOpExpr:
		case T_SQLValueFunction:
		case T_SubscriptingRef:
			return expression_tree_walker(node, is_tied_to_its_place, context);
		default:
			return true;
	}
}

static bool
costs_nothing(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return IsA(node, Const) || IsA(node, Param) || IsA(node, Var) || IsA(node, SubLink);
}

static bool
is_user_defined(Oid function, pg_attribute_unused() void *context)
{
	return function >= FirstNormalObjectId;
}

static bool
calls_user_defined(Node *node, void *context)
{
	return node != NULL && (check_functions_in_node(node, is_user_defined, NULL) ||
							expression_tree_walker(node, calls_user_defined, context));
}

/*
 * Under grouping sets, the planner must recognise each key wherever it occurs, and two subqueries
 * are never the same. A key with a column and only built-in functions is neither inside the moved
 * argument nor around it.
 */
static bool
may_hide_grouping_key(Query *query)
{
	ListCell *item;

	foreach (item, query->groupingSets != NIL ? query->groupClause : NIL)
	{
		Node *key = get_sortgroupclause_expr(lfirst(item), query->targetList);

		if (!contain_var_clause(key) || calls_user_defined(key, NULL))
			return true;
	}
	return false;
}

static Node *
make_subquery(Node *expression)
{
	Query *query = makeNode(Query);
	SubLink *link = makeNode(SubLink);

	expression = copyObject(expression);
	IncrementVarSublevelsUp(expression, 1, 0);
	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->jointree = makeFromExpr(NIL, NULL);
	query->targetList = list_make1(makeTargetEntry((Expr *) expression, 1, pstrdup("once"), false));
	query->hasSubLinks = checkExprHasSubLink(expression);
	link->subLinkType = EXPR_SUBLINK;
	link->subselect = (Node *) query;
	link->location = -1;
	return (Node *) link;
}

FuncExpr *
bk_evaluate_once(PlannerInfo *root, FuncExpr *call, int argument)
{
	if (root == NULL || root->parse == NULL || !bk_is_preprocessing(root))
		return NULL;

	Node *fixed = list_nth(call->args, argument);

	/* The planner first simplifies the WHERE of an EXISTS under the outer query's root. */
	root->parse->hasSubLinks |= IsA(fixed, SubLink);

	if (!bk_enable_evaluate_once || costs_nothing(fixed) ||
		!contain_var_clause((Node *) call->args) || is_tied_to_its_place(fixed, NULL) ||
		contain_volatile_functions(fixed) || expression_returns_set(fixed) ||
		may_hide_grouping_key(root->parse))
		return NULL;

	/* Citus sends the simplified query to its workers, where the subquery's result is unknown. */
	if (OidIsValid(get_extension_oid("citus", true)))
		return NULL;

	/* Gather evaluates the subquery before it starts its workers, whether a row needs it or not. */
	if (root->glob->parallelModeOK && bk_may_be_guarded(root, call, fixed))
		root->glob->parallelModeOK = false;

	FuncExpr *rewritten = copyObject(call);

	lfirst(list_nth_cell(rewritten->args, argument)) = make_subquery(fixed);
	root->parse->hasSubLinks = true;
	return rewritten;
}

Node *
bk_subquery_result(PlannerInfo *root, Node *node, PlannerInfo **subroot)
{
	if (!IsA(node, Param) || ((Param *) node)->paramkind != PARAM_EXEC)
		return NULL;
	for (; root != NULL; root = root->parent_root)
	{
		ListCell *item;

		foreach (item, root->init_plans)
		{
			SubPlan *plan = lfirst(item);

			if (plan->subLinkType != EXPR_SUBLINK ||
				!list_member_int(plan->setParam, ((Param *) node)->paramid))
				continue;
			*subroot = list_nth(root->glob->subroots, plan->plan_id - 1);
			return (Node *) linitial_node(TargetEntry, (*subroot)->parse->targetList)->expr;
		}
	}
	return NULL;
}

static bool
only_computes(const Query *query)
{
	return list_length(query->rtable) == 1 &&
		   linitial_node(RangeTblEntry, query->rtable)->rtekind == RTE_RESULT &&
		   query->jointree->quals == NULL && query->havingQual == NULL && query->limitCount == NULL;
}

/* The planner asks many times for the value of a subquery. An entry lasts as long as `subroot`. */
typedef struct KnownValue
{
	dlist_node link;
	MemoryContextCallback on_reset;
	const PlannerInfo *subroot;
	Node *value;
} KnownValue;

static dlist_head known_values = DLIST_STATIC_INIT(known_values);

static void
forget_value(void *known)
{
	dlist_delete(&((KnownValue *) known)->link);
}

static Node *
subquery_value(PlannerInfo *subroot, Node *selected)
{
	dlist_iter item;

	dlist_foreach (item, &known_values)
		if (dlist_container(KnownValue, link, item.cur)->subroot == subroot)
			return dlist_container(KnownValue, link, item.cur)->value;

	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(subroot));
	KnownValue *known = palloc(sizeof(KnownValue));

	*known = (KnownValue){.on_reset = {.func = forget_value, .arg = known},
						  .subroot = subroot,
						  .value = estimate_expression_value(subroot, selected)};
	dlist_push_head(&known_values, &known->link);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &known->on_reset);
	MemoryContextSwitchTo(caller);
	return known->value;
}

Const *
bk_estimate_value(PlannerInfo *root, Node *expression)
{
	PlannerInfo *subroot;
	Node *selected = bk_subquery_result(root, expression, &subroot);

	if (selected != NULL && only_computes(subroot->parse))
		expression = subquery_value(subroot, selected);
	else if (root != NULL && !IsA(expression, Const))
		expression = estimate_expression_value(root, expression);
	return IsA(expression, Const) ? (Const *) expression : NULL;
}

/* For a test of one key in one of the extension's sets, given in either order. */
BK_FUNCTION(bk_probe_support)
{
	SupportRequestSimplify *request = (SupportRequestSimplify *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);

	bool key_is_first = getBaseType(exprType(linitial(request->fcall->args))) < FirstNormalObjectId;

	PG_RETURN_POINTER(bk_evaluate_once(request->root, request->fcall, key_is_first ? 1 : 0));
}
