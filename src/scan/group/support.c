/* Calling an aggregate's support functions as the server's Agg node would. */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat/citus.h"
#include "compat/scan.h"
#include "scan/group/catalog.h"
#include "scan/group/support.h"

static HeapTuple
copy_catalog_row(int cache, Oid aggregate)
{
	HeapTuple row = SearchSysCacheCopy1(cache, ObjectIdGetDatum(aggregate));

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate);
	return row;
}

/* It is the aggregate's owner who must be allowed to call a support function. */
static FunctionCallInfo
prepare_call(const Aggref *aggregate, AggState *caller, Oid function, const List *argument_types)
{
	HeapTuple row = copy_catalog_row(PROCOID, aggregate->aggfnoid);
	FmgrInfo *info = palloc(sizeof(FmgrInfo));
	FunctionCallInfo call = palloc0(SizeForFunctionCallInfo(list_length(argument_types)));
	List *arguments = NIL;
	ListCell *item;

	bk_scan_check_execute(function, ((Form_pg_proc) GETSTRUCT(row))->proowner, OBJECT_FUNCTION);

	/* The expression is never run: it tells the function the types of its arguments. */
	foreach (item, argument_types)
	{
		Param *argument = makeNode(Param);

		argument->paramkind = PARAM_EXEC;
		argument->paramtype = lfirst_oid(item);
		argument->paramtypmod = -1;
		arguments = lappend(arguments, argument);
	}
	fmgr_info(function, info);
	fmgr_info_set_expr((Node *) makeFuncExpr(function, get_func_rettype(function), arguments,
											 InvalidOid, aggregate->inputcollid,
											 COERCE_EXPLICIT_CALL),
					   info);
	InitFunctionCallInfoData(*call, info, list_length(arguments), aggregate->inputcollid,
							 (Node *) caller, NULL);
	return call;
}

BkSupport *
bk_support_create(const Aggref *aggregate, AggState *caller)
{
	Oid sender = bk_partial_output_function(aggregate);

	aggregate = bk_unwrap_partial(aggregate);

	HeapTuple row = copy_catalog_row(AGGFNOID, aggregate->aggfnoid);
	Form_pg_aggregate form = (Form_pg_aggregate) GETSTRUCT(row);
	Oid state_type = aggregate->aggtranstype;
	Oid output = OidIsValid(sender)                           ? sender
				 : DO_AGGSPLIT_SKIPFINAL(aggregate->aggsplit) ? form->aggserialfn
															  : form->aggfinalfn;
	BkSupport *support = palloc0(sizeof(BkSupport));

	bk_scan_check_execute(aggregate->aggfnoid, GetUserId(), OBJECT_AGGREGATE);
	support->caller = caller;
	support->declared_size = form->aggtransspace;
	get_typlenbyval(state_type, &support->state_length, &support->state_by_value);
	if (OidIsValid(output))
		support->output = prepare_call(aggregate, caller, output, list_make1_oid(state_type));
	support->transition = prepare_call(aggregate, caller, form->aggtransfn,
									   lcons_oid(state_type, list_copy(aggregate->aggargtypes)));
	if (OidIsValid(form->aggcombinefn))
		support->combine = prepare_call(aggregate, caller, form->aggcombinefn,
										list_make2_oid(state_type, state_type));
	return support;
}

static Datum
copy_state(const BkSupport *support, Datum state)
{
	MemoryContext caller =
		MemoryContextSwitchTo(support->caller->curaggcontext->ecxt_per_tuple_memory);

	state = datumCopy(state, support->state_by_value, support->state_length);
	MemoryContextSwitchTo(caller);
	return state;
}

static bool
is_in_state_memory(const BkSupport *support, Datum state)
{
	return DatumIsReadWriteExpandedObject(state, false, support->state_length) &&
		   MemoryContextGetParent(DatumGetEOHP(state)->eoh_context) ==
			   support->caller->curaggcontext->ecxt_per_tuple_memory;
}

/* A state that is replaced is not freed: builders replace one at most once. */
static void
update_state(const BkSupport *support, FunctionCallInfo call, NullableDatum *state)
{
	MemoryContext caller =
		MemoryContextSwitchTo(support->caller->tmpcontext->ecxt_per_tuple_memory);

	CHECK_FOR_INTERRUPTS();
	call->args[0] = *state;
	call->isnull = false;

	Datum result = FunctionCallInvoke(call);

	if (!call->isnull && (state->isnull || result != state->value) &&
		!is_in_state_memory(support, result))
		result = copy_state(support, result);
	*state = (NullableDatum){result, call->isnull};
	MemoryContextSwitchTo(caller);
	ResetExprContext(support->caller->tmpcontext);
}

void
bk_support_advance(BkSupport *support, NullableDatum *state)
{
	Assert(!support->transition->flinfo->fn_strict);
	update_state(support, support->transition, state);
}

void
bk_support_combine(BkSupport *support, NullableDatum *state, Datum other)
{
	other = MakeExpandedObjectReadOnly(other, false, support->state_length);
	if (state->isnull && support->combine->flinfo->fn_strict)
	{
		*state = (NullableDatum){copy_state(support, other), false};
		return;
	}
	support->combine->args[1] = (NullableDatum){other, false};
	update_state(support, support->combine, state);
}

NullableDatum
bk_support_output(BkSupport *support, NullableDatum state)
{
	FunctionCallInfo call = support->output;

	state.value = MakeExpandedObjectReadOnly(state.value, state.isnull, support->state_length);
	if (call == NULL || (state.isnull && call->flinfo->fn_strict))
		return state;
	call->args[0] = state;
	call->isnull = false;
	state.value = FunctionCallInvoke(call);
	state.isnull = call->isnull;
	return state;
}
