/* Planner support for membership tests and for listing members: rewrites and row estimates. */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_statistic.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "bitset/datum.h"
#include "planner/calls/once.h"
#include "planner/calls/checks.h"
#include "planner/calls/member_index.h"
#include "planner/calls/statistics.h"
#include "roaring/core/unsigned_ids.h"
#include "roaring/sql/datum.h"

/* What contsel() assumes. */
#define DEFAULT_SELECTIVITY 0.001

/* Of the two arguments of a membership test, the one that is not the bitmap. */
static int
member_argument(List *arguments)
{
	Oid type = getBaseType(exprType(linitial(arguments)));

	return type == INT2OID || type == INT4OID || type == INT8OID ? 0 : 1;
}

static Node *
without_cast_to_bigint(Node *member)
{
	Oid function = IsA(member, FuncExpr) ? ((FuncExpr *) member)->funcid : InvalidOid;

	return function == F_INT8_INT4 || function == F_INT8_INT2 ? linitial(bk_call_arguments(member))
															  : member;
}

/*
 * A narrower id reaches roaringbitmap64 through a cast, which hides it from its index. Operators
 * for those types would change how `5 <@ $1` resolves, so the test is rewritten to a function
 * instead.
 */
static FuncExpr *
uncast_member(PlannerInfo *root, FuncExpr *test)
{
	int argument = member_argument(test->args);
	Node *bitmap = list_nth(test->args, 1 - argument);
	Node *member = list_nth(test->args, argument);
	Node *id = without_cast_to_bigint(member);

	/* A column of bitmaps needs the operator, for its GIN index. */
	if (id == member || contain_var_clause(bitmap) || bk_may_be_grouping_key(root, INT8OID) ||
		!bk_may_execute(root, test->funcid))
		return NULL;
	return bk_call_beside(root, test->funcid, "rb64_containedby_narrow", list_make2(id, bitmap));
}

static FuncExpr *
simplify_test(PlannerInfo *root, FuncExpr *test, BkWidth width)
{
	FuncExpr *uncast = width == BK_WIDTH_64 ? uncast_member(root, test) : NULL;
	FuncExpr *current = uncast != NULL ? uncast : test;
	FuncExpr *once = bk_evaluate_once(root, current, 1 - member_argument(current->args));

	return once != NULL ? once : uncast;
}

/* The share of rows whose value is among `members` of them. `value` is the bitmap, if known. */
static double
share_of_column(VariableStatData *column, double members, Const *value, BkWidth width)
{
	bool is_default;
	double other_values = get_variable_numdistinct(column, &is_default);
	double other_share = 1;
	double share = 0;
	AttStatsSlot common;

	if (!HeapTupleIsValid(column->statsTuple))
		return is_default && column->rel != NULL ? members / Max(other_values, column->rel->tuples)
												 : members / other_values;

	other_share -= ((Form_pg_statistic) GETSTRUCT(column->statsTuple))->stanullfrac;
	if (value != NULL && column->acl_ok &&
		get_attstatsslot(&common, column->statsTuple, STATISTIC_KIND_MCV, InvalidOid,
						 ATTSTATSSLOT_VALUES | ATTSTATSSLOT_NUMBERS))
	{
		const BkSet *set = bk_roaring_set(value->constvalue, width);

		for (int i = 0; i < common.nvalues; i++)
		{
			int64 number = bk_integer_of_datum(common.values[i], getBaseType(common.valuetype));
			bool is_member = bk_number_fits(number, width) &&
							 bk_set_contains(set, bk_number_to_member(number, width));

			share += is_member ? common.numbers[i] : 0;
			members -= is_member;
			other_share -= common.numbers[i];
		}
		other_values -= common.nvalues;
		free_attstatsslot(&common);
	}
	return share + other_share * Min(1, members / Max(other_values, 1));
}

static double
member_selectivity(PlannerInfo *root, List *arguments, int relid, BkWidth width)
{
	int id_argument = member_argument(arguments);
	Node *bitmap = list_nth(arguments, 1 - id_argument);
	double selectivity = DEFAULT_SELECTIVITY;
	VariableStatData column;

	examine_variable(root, without_cast_to_bigint(list_nth(arguments, id_argument)), relid,
					 &column);
	if (column.rel != NULL)
	{
		Const *value = bk_estimate_value(root, bitmap);
		double members = bk_estimate_members(root, value != NULL ? (Node *) value : bitmap, width);

		if (members >= 0)
			selectivity = members > 0 ? share_of_column(&column, members, value, width) : 0;
	}
	ReleaseVariableStats(column);
	CLAMP_PROBABILITY(selectivity);
	return selectivity;
}

BK_ROARING_FUNCTION(bk_rb_member_sel, bk_rb64_member_sel)
{
	PlannerInfo *root = (PlannerInfo *) PG_GETARG_POINTER(0);
	List *arguments = (List *) PG_GETARG_POINTER(2);

	Const *member = list_nth(arguments, member_argument(arguments));

	/* A given member in a column of bitmaps: try it on the sample values, unless that may fail. */
	if (IsA(member, Const) &&
		!bk_fits_only_unsigned(
			bk_integer_of_datum(member->constvalue, getBaseType(member->consttype)), width))
		PG_RETURN_FLOAT8(generic_restriction_selectivity(root, PG_GETARG_OID(1), InvalidOid,
														 arguments, PG_GETARG_INT32(3),
														 DEFAULT_SELECTIVITY));
	PG_RETURN_FLOAT8(member_selectivity(root, arguments, PG_GETARG_INT32(3), width));
}

BK_ROARING_FUNCTION(bk_rb_member_joinsel, bk_rb64_member_joinsel)
{
	PG_RETURN_FLOAT8(member_selectivity((PlannerInfo *) PG_GETARG_POINTER(0),
										(List *) PG_GETARG_POINTER(2), 0, width));
}

BK_ROARING_FUNCTION(bk_rb_member_support, bk_rb64_member_support)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(simplify_test(((SupportRequestSimplify *) request)->root,
										((SupportRequestSimplify *) request)->fcall, width));
	if (IsA(request, SupportRequestIndexCondition))
		PG_RETURN_POINTER(
			bk_member_index_condition((SupportRequestIndexCondition *) request, width));
	if (!IsA(request, SupportRequestSelectivity))
		PG_RETURN_POINTER(NULL);

	SupportRequestSelectivity *estimate = (SupportRequestSelectivity *) request;

	estimate->selectivity =
		member_selectivity(estimate->root, estimate->args, estimate->varRelid, width);
	PG_RETURN_POINTER(estimate);
}

BK_ROARING_FUNCTION(bk_rb_iterate_support, bk_rb64_iterate_support)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestRows) || bk_call_arguments(request->node) == NIL)
		PG_RETURN_POINTER(NULL);
	request->rows =
		bk_estimate_members(request->root, linitial(bk_call_arguments(request->node)), width);
	PG_RETURN_POINTER(request->rows < 0 ? NULL : request);
}

/* bitset_iterate of a value known at planning gives exactly its count of rows. */
BK_FUNCTION(bk_bitset_iterate_support)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);
	BkBitsetReader reader;

	if (!IsA(request, SupportRequestRows) || !IsA(request->node, FuncExpr) || request->root == NULL)
		PG_RETURN_POINTER(NULL);

	Const *set = bk_estimate_value(request->root, linitial(((FuncExpr *) request->node)->args));

	if (set == NULL || set->constisnull)
		PG_RETURN_POINTER(NULL);
	bk_bitset_open(&reader, set->constvalue);
	request->rows = (double) bk_bitset_read_count(&reader);
	PG_RETURN_POINTER(request);
}
