/*
 * A support function is not told where its call stands, so the query is searched for calls like it.
 * The call may also come from a SQL function that is being inlined, whose body the query lacks.
 */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "planner/calls/guards.h"
#include "server/own.h"

typedef struct Search
{
	Oid support;      /* which all forms of the test share */
	int set_location; /* in the text that the test came from */
	bool is_in_branch;
	bool has_test;     /* the query has this very test, outside any branch */
	bool has_function; /* it has a function that could hold the test */
} Search;

static bool finds_guarded(Node *node, void *context);

static bool
finds_in_branch(void *branch, Search *search)
{
	bool was_in_branch = search->is_in_branch;

	search->is_in_branch = true;

	bool is_found = finds_guarded(branch, search);

	search->is_in_branch = was_in_branch;
	return is_found;
}

static bool
is_written_in_sql(Oid function)
{
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	bool is_sql = ((Form_pg_proc) GETSTRUCT(row))->prolang == SQLlanguageId;

	ReleaseSysCache(row);
	return is_sql;
}

/* Whether the call is, or could hold, a test whose set is computed. */
static bool
is_candidate(Node *call, Search *search)
{
	Oid function = bk_called_function(call);
	bool has_computed_set = false;
	ListCell *item;

	if (bk_is_built_in(function) || !contain_var_clause(call))
		return false;
	if (is_written_in_sql(function))
	{
		search->has_function = true;
		return true;
	}
	foreach (item, get_func_support(function) == search->support ? bk_call_arguments(call) : NIL)
	{
		Node *argument = lfirst(item);

		if (IsA(argument, Const) || IsA(argument, Param) || contain_var_clause(argument))
			continue;
		has_computed_set = true;
		search->has_test |=
			search->set_location >= 0 && exprLocation(argument) == search->set_location;
	}
	return has_computed_set;
}

static bool
finds_guarded(Node *node, void *context)
{
	Search *search = context;

	if (node == NULL || IsA(node, Query))
		return false;
	if (IsA(node, CaseExpr))
	{
		CaseExpr *choice = (CaseExpr *) node;
		CaseWhen *first = linitial(choice->args);

		return finds_guarded((Node *) choice->arg, search) ||
			   finds_guarded((Node *) first->expr, search) ||
			   finds_in_branch(first->result, search) ||
			   finds_in_branch(list_copy_tail(choice->args, 1), search) ||
			   finds_in_branch(choice->defresult, search);
	}
	if (IsA(node, CaseWhen))
		return finds_guarded((Node *) ((CaseWhen *) node)->expr, search) ||
			   finds_guarded((Node *) ((CaseWhen *) node)->result, search);
	if (IsA(node, CoalesceExpr))
		return finds_guarded(linitial(((CoalesceExpr *) node)->args), search) ||
			   finds_in_branch(list_copy_tail(((CoalesceExpr *) node)->args, 1), search);
	if (IsA(node, Aggref) && ((Aggref *) node)->aggfilter != NULL)
		return finds_guarded((Node *) ((Aggref *) node)->aggfilter, search) ||
			   finds_in_branch(((Aggref *) node)->args, search);
	return (is_candidate(node, search) && search->is_in_branch) ||
		   expression_tree_walker(node, finds_guarded, search);
}

bool
bk_may_be_guarded(PlannerInfo *root, const FuncExpr *test, const Node *set)
{
	Search search = {.support = get_func_support(test->funcid), .set_location = exprLocation(set)};

	return query_tree_walker(root->parse, finds_guarded, &search, 0) ||
		   finds_guarded((Node *) root->append_rel_list, &search) ||
		   (search.has_function && !search.has_test);
}
