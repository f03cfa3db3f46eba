/* Planner support for membership tests and rb_iterate: index conditions and row estimates. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"

#include "roaring/sql/datum.h"
#include "roaring/planner/statistics.h"

/*
 * The planner costs an index condition member by member. It is offered none for more members than
 * MAX_INDEXED, nor, above ALWAYS_INDEXED, for a share of the table that a scan reads faster.
 */
#define MAX_INDEXED 1000000
#define ALWAYS_INDEXED 1000
#define MAX_INDEXED_SHARE 0.05

/* What contsel() assumes, and what PostgreSQL assumes of a set-returning function. */
#define DEFAULT_SELECTIVITY 0.001
#define DEFAULT_ROWS 1000

/* A call of a function in the schema of `neighbour`, or NULL if there is no such function. */
static Expr *
call_beside(Oid neighbour, const char *name, List *arguments)
{
	Oid types[2];

	for (int i = 0; i < list_length(arguments); i++)
		types[i] = getBaseType(exprType(list_nth(arguments, i)));

	Oid function = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
								   PointerGetDatum(buildoidvector(types, list_length(arguments))),
								   ObjectIdGetDatum(get_func_namespace(neighbour)));

	if (!OidIsValid(function))
		return NULL;
	return (Expr *) makeFuncExpr(function, get_func_rettype(function), arguments, InvalidOid,
								 InvalidOid, COERCE_EXPLICIT_CALL);
}

static List *
arguments_of(Node *call)
{
	if (is_opclause(call))
		return ((OpExpr *) call)->args;
	return is_funcclause(call) ? ((FuncExpr *) call)->args : NIL;
}

/* Turns `id <@ bitmap` into `id = ANY (members)`, which only a btree can run. */
static List *
index_condition(SupportRequestIndexCondition *request, BkWidth width)
{
	List *arguments = arguments_of(request->node);

	if (request->opfamily != INTEGER_BTREE_FAM_OID || list_length(arguments) != 2)
		return NIL;

	Node *id = list_nth(arguments, request->indexarg);
	Node *bitmap = list_nth(arguments, 1 - request->indexarg);
	Const *value = bk_estimate_bitmap(request->root, bitmap);

	if (value == NULL || value->constisnull)
		return NIL;

	double members = (double) bk_roaring_count(value->constvalue, width);

	if (members > MAX_INDEXED ||
		members > Max(ALWAYS_INDEXED, MAX_INDEXED_SHARE * request->index->rel->tuples))
		return NIL;

	Oid member_type = width == BK_WIDTH_32 ? INT4OID : INT8OID;
	Oid equals =
		get_opfamily_member(request->opfamily, request->index->opcintype[request->indexcol],
							member_type, BTEqualStrategyNumber);
	Expr *array =
		IsA(bitmap, Const)
			? (Expr *) makeConst(get_array_type(member_type), -1, InvalidOid, -1,
								 bk_members_array(bk_roaring_set(value->constvalue, width), width),
								 false, false)
			: call_beside(request->funcid, width == BK_WIDTH_32 ? "rb_to_array" : "rb64_to_array",
						  list_make1(bitmap));

	if (array == NULL)
		return NIL;

	ScalarArrayOpExpr *condition = makeNode(ScalarArrayOpExpr);

	condition->opno = equals;
	condition->opfuncid = get_opcode(equals);
	condition->useOr = true;
	condition->args = list_make2(id, array);
	condition->location = -1;
	request->lossy = false;
	return list_make1(condition);
}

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

	return function == F_INT8_INT4 || function == F_INT8_INT2 ? linitial(arguments_of(member))
															  : member;
}

/* An expression that the query groups by must stay whole, for the planner to recognise it. */
static bool
groups_by_a_cast(PlannerInfo *root)
{
	ListCell *cell;

	foreach (cell, root != NULL && root->parse != NULL ? root->parse->groupClause : NIL)
	{
		Node *key = get_sortgroupclause_expr(lfirst(cell), root->parse->targetList);

		if (without_cast_to_bigint(key) != key)
			return true;
	}
	return false;
}

/*
 * A narrower id reaches roaringbitmap64 through a cast, which hides it from its index. Operators
 * for those types would change how `5 <@ $1` resolves, so the test is rewritten to a function
 * instead.
 */
static Expr *
uncast_member(PlannerInfo *root, FuncExpr *test)
{
	int argument = member_argument(test->args);
	Node *bitmap = list_nth(test->args, 1 - argument);
	Node *member = list_nth(test->args, argument);
	Node *id = without_cast_to_bigint(member);

	/* A column of bitmaps needs the operator, for its GIN index. */
	if (id == member || contain_var_clause(bitmap) || groups_by_a_cast(root))
		return NULL;
	return call_beside(test->funcid, "rb64_containedby_narrow", list_make2(id, bitmap));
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
			int64 number = (int64) common.values[i];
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
	bool is_rough;
	double members = bk_estimate_members(root, bitmap, width, &is_rough);

	if (members <= 0)
		return members == 0 ? 0 : DEFAULT_SELECTIVITY;
	examine_variable(root, without_cast_to_bigint(list_nth(arguments, id_argument)), relid,
					 &column);
	if (column.rel != NULL)
		selectivity = share_of_column(&column, members, bk_estimate_bitmap(root, bitmap), width);
	ReleaseVariableStats(column);
	CLAMP_PROBABILITY(selectivity);
	return selectivity;
}

BK_ROARING_FUNCTION(bk_rb_member_sel, bk_rb64_member_sel)
{
	PlannerInfo *root = (PlannerInfo *) PG_GETARG_POINTER(0);
	List *arguments = (List *) PG_GETARG_POINTER(2);

	/* A given member in a column of bitmaps: try it on the column's sample values. */
	if (IsA(list_nth(arguments, member_argument(arguments)), Const))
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

	if (IsA(request, SupportRequestSimplify) && width == BK_WIDTH_64)
		PG_RETURN_POINTER(uncast_member(((SupportRequestSimplify *) request)->root,
										((SupportRequestSimplify *) request)->fcall));
	if (IsA(request, SupportRequestIndexCondition))
		PG_RETURN_POINTER(index_condition((SupportRequestIndexCondition *) request, width));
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
	bool is_rough;

	if (!IsA(request, SupportRequestRows) || arguments_of(request->node) == NIL)
		PG_RETURN_POINTER(NULL);
	request->rows =
		bk_estimate_members(request->root, linitial(arguments_of(request->node)), width, &is_rough);

	/* A small guess leads to index lookups, which hurt less when wrong than a needless scan. */
	if (is_rough)
		request->rows = Min(request->rows, DEFAULT_ROWS);
	PG_RETURN_POINTER(request->rows < 0 ? NULL : request);
}
