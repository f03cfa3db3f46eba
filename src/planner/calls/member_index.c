/* The index condition for a membership test. */
#include "prelude.h"

#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"

#include "compat/planner.h"
#include "planner/hooks.h"
#include "planner/calls/once.h"
#include "planner/calls/checks.h"
#include "planner/calls/member_index.h"
#include "roaring/core/unsigned_ids.h"
#include "roaring/sql/datum.h"

/*
 * The planner costs an index condition member by member. It is offered none for more members than
 * MAX_INDEXED, nor, above ALWAYS_INDEXED, for a share of the table that a scan reads faster.
 */
#define MAX_INDEXED 1000000
#define ALWAYS_INDEXED 1000
#define MAX_INDEXED_SHARE 0.05

/* Whether a filter gives all rows of the scan the same value in this column of the index. */
static bool
is_fixed_column(IndexOptInfo *index, int column)
{
	ListCell *item;

	foreach (item, index->rel->baserestrictinfo)
	{
		OpExpr *filter = (OpExpr *) lfirst_node(RestrictInfo, item)->clause;

		if (!is_opclause(filter) || list_length(filter->args) != 2 ||
			filter->inputcollid != index->indexcollations[column] ||
			get_op_opfamily_strategy(filter->opno, index->opfamily[column]) !=
				BTEqualStrategyNumber)
			continue;
		for (int side = 0; side < 2; side++)
			if (match_index_to_operand(list_nth(filter->args, side), column, index) &&
				!contain_var_clause(list_nth(filter->args, 1 - side)) &&
				!contain_volatile_functions(list_nth(filter->args, 1 - side)))
				return true;
	}
	return false;
}

/*
 * An older btree scans once for each element of the array, so its rows are in order only if all
 * earlier columns are fixed. The planner knows that of `= ANY` in a query, but not of one from
 * here.
 */
static bool
keeps_needed_order(SupportRequestIndexCondition *request)
{
	if (BK_BTREE_ORDERS_ANY_ARRAY || !has_useful_pathkeys(request->root, request->index->rel))
		return true;
	for (int column = 0; column < request->indexcol; column++)
		if (!is_fixed_column(request->index, column))
			return false;
	return true;
}

static Node *
constant_members(const BkSet *set, BkWidth width)
{
	Datum array = bk_members_array(set, width);

	return (Node *) makeConst(width == BK_WIDTH_32 ? INT4ARRAYOID : INT8ARRAYOID, -1, InvalidOid,
							  -1, array, false, false);
}

/*
 * A plan that lists the members suits only a bitmap of about the size that the planner saw. So it
 * is never used twice: this drops the session's plans that call the function.
 */
BK_ROARING_FUNCTION(bk_rb_index_keys, bk_rb64_index_keys)
{
	bk_drop_plans_that_call(fcinfo->flinfo->fn_oid);
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	return bk_members_array(BK_GETARG_SET(0), width);
}

/* Lists the members when the scan starts. */
static Node *
computed_members(SupportRequestIndexCondition *request, Node *bitmap, uint64 expected,
				 BkWidth width)
{
	bool is_wide = width == BK_WIDTH_64;
	Const *length =
		makeConst(INT8OID, -1, InvalidOid, sizeof(int64), UInt64GetDatum(expected), false, true);
	FuncExpr *call = bk_call_beside(
		request->root, request->funcid, is_wide ? "rb64_index_keys" : "rb_index_keys",
		list_make3(bitmap, length, makeNullConst(INTERNALOID, -1, InvalidOid)));

	if (call == NULL ||
		bk_own_function(call->funcid) != (is_wide ? bk_rb64_index_keys : bk_rb_index_keys))
		return NULL;

	/* For a plan that never reaches the call, or reaches it only in a worker. */
	request->root->glob->transientPlan = true;
	return (Node *) call;
}

/* A 64-bit bitmap that has each member both as signed and as unsigned, or NULL. */
static Node *
with_unsigned_twins(SupportRequestIndexCondition *request, Node *bitmap)
{
	PlannerInfo *root = request->root;
	FuncExpr *as_signed =
		bk_call_beside(root, request->funcid, "rb64_from_roaringbitmap", list_make1(bitmap));
	FuncExpr *as_unsigned =
		bk_call_beside(root, request->funcid, "rb64_from_unsigned", list_make1(copyObject(bitmap)));
	FuncExpr *both =
		as_signed != NULL && as_unsigned != NULL
			? bk_call_beside(root, request->funcid, "rb64_or", list_make2(as_signed, as_unsigned))
			: NULL;

	return both != NULL && IsA(bitmap, Const) ? eval_const_expressions(root, (Node *) both)
											  : (Node *) both;
}

List *
bk_member_index_condition(SupportRequestIndexCondition *request, BkWidth width)
{
	List *arguments = bk_call_arguments(request->node);

	/* A hash index would accept the condition too, and then fail. */
	if (!bk_enable_member_index || request->opfamily != INTEGER_BTREE_FAM_OID ||
		list_length(arguments) != 2)
		return NIL;

	Node *id = list_nth(arguments, request->indexarg);
	Node *bitmap = list_nth(arguments, 1 - request->indexarg);

	if (!is_pseudo_constant_for_index(request->root, bitmap, request->index) ||
		!keeps_needed_order(request) || !bk_may_execute(request->root, request->funcid))
		return NIL;

	Const *value = bk_estimate_value(request->root, bitmap);

	if (value == NULL || value->constisnull)
		return NIL;

	uint64 count = bk_roaring_count(value->constvalue, width);
	double share_of_table = MAX_INDEXED_SHARE * request->index->rel->tuples;

	if (count > MAX_INDEXED || (double) count > Max(ALWAYS_INDEXED, share_of_table))
		return NIL;

	/* The test raises an error for the unsigned twin of a negative member, so it must see that row.
	 */
	bool needs_twins = getBaseType(exprType(id)) == INT8OID &&
					   bk_may_hold_unsigned_ids(bk_roaring_set(value->constvalue, width), width);

	if (needs_twins)
	{
		bitmap = with_unsigned_twins(request, bitmap);
		width = BK_WIDTH_64;
	}
	if (bitmap == NULL)
		return NIL;

	Node *members =
		IsA(bitmap, Const)
			? constant_members(bk_roaring_set(((Const *) bitmap)->constvalue, width), width)
			: computed_members(request, bitmap, count, width);

	if (members == NULL)
		return NIL;

	ScalarArrayOpExpr *condition = makeNode(ScalarArrayOpExpr);

	condition->opno =
		get_opfamily_member(request->opfamily, request->index->opcintype[request->indexcol],
							width == BK_WIDTH_32 ? INT4OID : INT8OID, BTEqualStrategyNumber);
	condition->opfuncid = get_opcode(condition->opno);
	condition->useOr = true;
	condition->args = list_make2(id, members);
	condition->location = -1;
	request->lossy = needs_twins;
	return list_make1(condition);
}

/*
 * The planner takes an array that it cannot evaluate for ten elements. So this shows it a stand-in
 * of the expected length, with ids that are unlikely to be among a column's common values. That is
 * safe because an index condition is simplified only for estimates, and the argument of type
 * internal keeps the function out of every other place.
 */
BK_ROARING_FUNCTION(bk_rb_index_keys_support, bk_rb64_index_keys_support)
{
	SupportRequestSimplify *request = (SupportRequestSimplify *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);

	uint64 expected = DatumGetInt64(lsecond_node(Const, request->fcall->args)->constvalue);
	BkRange ids = {PG_INT32_MAX - expected, PG_INT32_MAX - 1};
	BkSet stand_in = {0};

	if (expected > 0)
		stand_in = bk_set_combine_range(BK_OR, &stand_in, ids, width);
	PG_RETURN_POINTER(constant_members(&stand_in, width));
}
