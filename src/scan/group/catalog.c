/* Which aggregates the batch scan knows. */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_language.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat/scan.h"
#include "scan/group/catalog.h"
#include "scan/group/distinct.h"

BkTotalKind
bk_scan_total_kind(const Aggref *aggregate)
{
	switch (aggregate->aggdistinct == NIL ? aggregate->aggfnoid : InvalidOid)
	{
		case F_COUNT_:
		case F_COUNT_ANY:
			return BK_TOTAL_COUNT;
		case F_SUM_INT2:
		case F_SUM_INT4:
		case F_SUM_INT8:
		case F_SUM_NUMERIC:
			return BK_TOTAL_SUM;
		case F_AVG_INT2:
		case F_AVG_INT4:
		case F_AVG_INT8:
		case F_AVG_NUMERIC:
			return BK_TOTAL_AVERAGE;
		case F_BOOL_AND:
		case F_EVERY:
		case F_MIN_INT2:
		case F_MIN_INT4:
		case F_MIN_INT8:
		case F_MIN_NUMERIC:
		case F_MIN_DATE:
		case F_MIN_TIMESTAMP:
		case F_MIN_TIMESTAMPTZ:
			return BK_TOTAL_MIN;
		case F_BOOL_OR:
		case F_MAX_INT2:
		case F_MAX_INT4:
		case F_MAX_INT8:
		case F_MAX_NUMERIC:
		case F_MAX_DATE:
		case F_MAX_TIMESTAMP:
		case F_MAX_TIMESTAMPTZ:
			return BK_TOTAL_MAX;
		default:
			return BK_TOTAL_NONE;
	}
}

BkEquality
bk_distinct_equality(const Aggref *aggregate)
{
	if (aggregate->aggfnoid != F_COUNT_ANY || aggregate->aggdistinct == NIL)
		return BK_EQUALITY_OTHER;
	return bk_value_equality(linitial_node(TargetEntry, aggregate->args)->expr,
							 linitial_node(SortGroupClause, aggregate->aggdistinct)->eqop);
}

const BkBuilder *
bk_scan_builder(const Aggref *aggregate)
{
	HeapTuple row = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate->aggfnoid));

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate->aggfnoid);

	/* Users can define aggregates of their own over a builder's transition function. */
	Form_pg_aggregate form = (Form_pg_aggregate) GETSTRUCT(row);
	const BkBuilder *builder = NULL;
	bool combines_as_expected = form->aggtranstype == INTERNALOID
									? !OidIsValid(form->aggcombinefn)
									: bk_own_function(form->aggcombinefn) != NULL;

	if (form->aggkind == AGGKIND_NORMAL && combines_as_expected &&
		heap_attisnull(row, Anum_pg_aggregate_agginitval, NULL) && !form->aggfinalextra &&
		!func_strict(form->aggtransfn))
		builder = bk_find_builder(bk_known_function(form->aggtransfn));
	ReleaseSysCache(row);
	return builder;
}

BkReducer *
bk_reducer_of(const Aggref *aggregate, const BkGroupMemory *memory, BkReducer *twin)
{
	BkTotalKind kind = bk_scan_total_kind(aggregate);
	Oid type =
		aggregate->args != NIL ? getBaseType(linitial_oid(aggregate->aggargtypes)) : InvalidOid;

	if (aggregate->aggdistinct == NIL && kind == BK_TOTAL_NONE)
		return bk_builder_reducer(aggregate, memory->caller);
	bk_scan_check_execute(aggregate->aggfnoid, GetUserId(), OBJECT_AGGREGATE);
	if (aggregate->aggdistinct != NIL)
		return bk_distinct_reducer(bk_distinct_equality(aggregate), type, twin);
	if (kind != BK_TOTAL_COUNT && type == NUMERICOID)
		return bk_numeric_reducer(kind);
	return bk_integer_reducer(kind, list_length(aggregate->args), aggregate->aggtype);
}

void
bk_scan_check_execute(Oid function, Oid role, ObjectType kind)
{
	AclResult result = bk_execute_aclcheck(function, role);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, kind, get_func_name(function));
	InvokeFunctionExecuteHook(function);
}

Oid
bk_aggregate_state_type(Oid aggregate)
{
	HeapTuple row = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate);

	Oid type = ((Form_pg_aggregate) GETSTRUCT(row))->aggtranstype;

	ReleaseSysCache(row);
	return type;
}
