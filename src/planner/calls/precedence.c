/*
 * Subtraction binds more tightly than prefix #, so `#a - #b` removes one member from a. That cannot
 * be an error, because the same expression may stand in an existing index or generated column.
 *
 * A support function sees its arguments after they are simplified, and cannot tell an operator from
 * its function. So the shape is first looked for in the query as it was written.
 */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "planner/calls/fusion.h"
#include "planner/calls/precedence.h"
#include "planner/calls/checks.h"

typedef struct Search
{
	Oid count;        /* the count function that is being simplified */
	Oid removal;      /* the function whose result it counts */
	bool has_removal; /* the query has `a - #b` */
	bool has_mistake; /* with a # before it */
} Search;

static bool
is_operator(Node *node, const char *name, int operands)
{
	return is_opclause(node) && list_length(((OpExpr *) node)->args) == operands &&
		   strcmp(get_opname(((OpExpr *) node)->opno), name) == 0;
}

/* A count, or arithmetic on one. */
static bool
is_count(Node *node, const Search *search)
{
	Oid function = bk_called_function(node);
	ListCell *item;

	check_stack_depth();
	if (!OidIsValid(function))
		return false;
	if (is_operator(node, "#", 1) ||
		get_func_support(function) == get_func_support(search->count) ||
		bk_is_count_kernel(bk_own_function(function)))
		return true;
	foreach (item, is_opclause(node) ? bk_call_arguments(node) : NIL)
		if (exprType(lfirst(item)) == INT8OID && is_count(lfirst(item), search))
			return true;
	return false;
}

static bool
removes_a_count(Node *node, const Search *search)
{
	return is_operator(node, "-", 2) && bk_called_function(node) == search->removal &&
		   is_count(lsecond(bk_call_arguments(node)), search);
}

static bool
search_query(Node *node, void *context)
{
	Search *search = context;

	if (node == NULL || IsA(node, Query))
		return false;
	search->has_removal |= removes_a_count(node, search);
	search->has_mistake =
		is_operator(node, "#", 1) && removes_a_count(linitial(bk_call_arguments(node)), search);
	return search->has_mistake || expression_tree_walker(node, search_query, search);
}

void
bk_warn_of_subtracted_count(PlannerInfo *root, FuncExpr *count)
{
	Node *set = linitial(count->args);
	List *operands = bk_call_arguments(set);

	if (list_length(operands) != 2 || exprType(lsecond(operands)) != INT8OID ||
		!bk_is_preprocessing(root))
		return;

	Search search = {.count = count->funcid, .removal = bk_called_function(set)};

	if (root != NULL && root->parse != NULL)
		query_tree_walker(root->parse, search_query, &search, 0);

	/* An index, a generated column or an inlined function is not part of the query. */
	if (search.has_mistake || (!search.has_removal && removes_a_count(set, &search)))
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("#a - #b is read as #(a - (#b)), which is not the difference of two counts"),
			errdetail("It removes from a the one member that equals the count of b, and counts "
					  "the rest."),
			errhint("Write (#a) - (#b) to subtract the counts, or #(a - b) to count the members "
					"that are only in a."));
}
