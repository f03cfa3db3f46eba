/* The checks that rewrites share. */
#include "prelude.h"

#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat/planner.h"
#include "planner/calls/checks.h"

bool
bk_may_execute(PlannerInfo *root, Oid function)
{
	bool is_public = bk_role_may_execute(function, ACL_ID_PUBLIC);

	if (root != NULL && root->glob != NULL)
	{
		record_plan_function_dependency(root, function);
		root->glob->dependsOnRole |= !is_public;
	}
	return is_public || bk_role_may_execute(function, GetUserId());
}

FuncExpr *
bk_call_beside(PlannerInfo *root, Oid neighbour, const char *name, List *arguments)
{
	oidvector *types = buildoidvector(NULL, list_length(arguments));

	for (int i = 0; i < list_length(arguments); i++)
		types->values[i] = getBaseType(exprType(list_nth(arguments, i)));

	Oid function =
		GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
						PointerGetDatum(types), ObjectIdGetDatum(get_func_namespace(neighbour)));

	if (!OidIsValid(function) || !bk_may_execute(root, function))
		return NULL;
	return makeFuncExpr(function, get_func_rettype(function), arguments, InvalidOid, InvalidOid,
						COERCE_EXPLICIT_CALL);
}

/* A column of a join may stand for an expression. */
static bool
is_plain_column(const Query *query, Node *key)
{
	return IsA(key, Var) && ((Var *) key)->varlevelsup == 0 &&
		   rt_fetch(((Var *) key)->varno, query->rtable)->rtekind != RTE_JOIN;
}

bool
bk_may_be_grouping_key(PlannerInfo *root, Oid type)
{
	Query *query = root != NULL ? root->parse : NULL;
	ListCell *item;

	/* Keys are compared by type, since one may not have been inlined or simplified yet. */
	foreach (item, query != NULL ? query->groupClause : NIL)
	{
		Node *key = get_sortgroupclause_expr(lfirst(item), query->targetList);

		if (getBaseType(exprType(key)) == getBaseType(type) && !is_plain_column(query, key))
			return true;
	}
	return false;
}
