/*
 * Planner support for PREFIX_cardinality(set): rewrites the count of PREFIX_and(a, b), or of
 * PREFIX_or, PREFIX_xor or PREFIX_andnot, to PREFIX_and_cardinality(a, b) and so on.
 */
#include "prelude.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#define COUNT_SUFFIX "_cardinality"

/* An operation that the query groups by must stay whole, for the planner to recognise it. */
static bool
may_be_grouping_key(PlannerInfo *root, Oid set_type)
{
	ListCell *cell;

	if (root == NULL || root->parse == NULL)
		return false;
	if (root->parse->groupingSets != NIL)
		return true;
	foreach (cell, root->parse->groupClause)
	{
		Node *key = get_sortgroupclause_expr(lfirst(cell), root->parse->targetList);

		if (exprType(key) == set_type)
			return true;
	}
	return false;
}

/* The function that counts the result of `operation` without building it, or InvalidOid. */
static Oid
find_kernel(Oid count, Oid operation, Oid set_type)
{
	static const char *const suffixes[] = {"_and", "_or", "_xor", "_andnot"};
	Oid schema = get_func_namespace(count);
	char *count_name = get_func_name(count);
	int prefix_length = (int) strlen(count_name) - (int) strlen(COUNT_SUFFIX);
	oidvector *operands = buildoidvector((Oid[]){set_type, set_type}, 2);

	for (Size i = 0; i < lengthof(suffixes) && prefix_length > 0; i++)
	{
		char *name = psprintf("%.*s%s", prefix_length, count_name, suffixes[i]);

		if (operation == GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
										 PointerGetDatum(operands), ObjectIdGetDatum(schema)))
			return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid,
								   CStringGetDatum(psprintf("%s" COUNT_SUFFIX, name)),
								   PointerGetDatum(operands), ObjectIdGetDatum(schema));
	}
	return InvalidOid;
}

BK_FUNCTION(bk_fuse_count)
{
	SupportRequestSimplify *request = (SupportRequestSimplify *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);

	Node *set = linitial(request->fcall->args);
	Oid operation = InvalidOid;
	List *operands = NIL;

	if (IsA(set, FuncExpr))
	{
		operation = ((FuncExpr *) set)->funcid;
		operands = ((FuncExpr *) set)->args;
	}
	else if (IsA(set, OpExpr))
	{
		operation = get_opcode(((OpExpr *) set)->opno);
		operands = ((OpExpr *) set)->args;
	}
	if (list_length(operands) != 2 || may_be_grouping_key(request->root, exprType(set)))
		PG_RETURN_POINTER(NULL);

	Oid kernel = find_kernel(request->fcall->funcid, operation, exprType(set));

	if (!OidIsValid(kernel))
		PG_RETURN_POINTER(NULL);
	PG_RETURN_POINTER(
		makeFuncExpr(kernel, INT8OID, operands, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}
