/* Which aggregates, keys and functions the batch scan knows. */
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
#include "scan/catalog.h"

BkEquality
bk_scan_equality(Oid operator_id, Oid collation)
{
	switch (get_opcode(operator_id))
	{
		case F_INT2EQ:
		case F_INT24EQ:
		case F_INT28EQ:
		case F_INT42EQ:
		case F_INT4EQ:
		case F_INT48EQ:
		case F_INT82EQ:
		case F_INT84EQ:
		case F_INT8EQ:
		case F_BOOLEQ:
		case F_DATE_EQ:
		case F_ENUM_EQ:
		case F_TIMESTAMP_EQ:
		case F_TIMESTAMPTZ_EQ:
			return BK_EQUALITY_WORD;
		case F_UUID_EQ:
			return BK_EQUALITY_UUID;
		case F_BYTEAEQ:
			return BK_EQUALITY_VARLENA;
		case F_TEXTEQ:
			return OidIsValid(collation) && get_collation_isdeterministic(collation)
					   ? BK_EQUALITY_VARLENA
					   : BK_EQUALITY_OTHER;
		default:
			return BK_EQUALITY_OTHER;
	}
}

BkTotalKind
bk_scan_total_kind(const Aggref *aggregate)
{
	switch (aggregate->aggfnoid)
	{
		case F_COUNT_:
		case F_COUNT_ANY:
			return BK_TOTAL_COUNT;
		case F_SUM_INT2:
		case F_SUM_INT4:
			return BK_TOTAL_SUM;
		case F_SUM_INT8:
			return BK_TOTAL_NUMERIC_SUM;
		case F_MIN_INT2:
		case F_MIN_INT4:
		case F_MIN_INT8:
		case F_MIN_DATE:
		case F_MIN_TIMESTAMP:
		case F_MIN_TIMESTAMPTZ:
			return BK_TOTAL_MIN;
		case F_MAX_INT2:
		case F_MAX_INT4:
		case F_MAX_INT8:
		case F_MAX_DATE:
		case F_MAX_TIMESTAMP:
		case F_MAX_TIMESTAMPTZ:
			return BK_TOTAL_MAX;
		default:
			return BK_TOTAL_NONE;
	}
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
