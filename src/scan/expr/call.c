/* Calls of strict functions: by a kernel, by the function's batch form, or in a plain loop. */
#include "prelude.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "common/probe.h"
#include "scan/keys/equality.h"
#include "scan/expr/expression.h"
#include "scan/expr/kernels.h"
#include "scan/keys/toasted.h"
#include "server/own.h"

#define MAX_ARGUMENTS 3

typedef struct Call
{
	BkExpression base;
	BkExpression *arguments[MAX_ARGUMENTS];
	FmgrInfo function;
	FunctionCallInfo fcinfo;
	BkKernel kernel;
	const BkBatchForm *form;
	void *prepared; /* by the form, or NULL if it has declined */
} Call;

static void
set_arguments(Call *call, const BkVector *arguments, int row)
{
	for (int a = 0; a < call->fcinfo->nargs; a++)
		call->fcinfo->args[a] = (NullableDatum){arguments[a].values[row], false};
	call->fcinfo->isnull = false;
}

static void
call_for_each_row(Call *call, const BkVector *arguments, int count, BkVector *result)
{
	MemoryContext scratch = call->base.evaluator->context->ecxt_per_tuple_memory;

	for (int row = 0; row < count; row++)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		CHECK_FOR_INTERRUPTS();
		set_arguments(call, arguments, row);
		result->values[row] = bk_sign_extend(FunctionCallInvoke(call->fcinfo), call->base.length);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
		if (call->fcinfo->isnull)
			bk_vector_set_null(result, row, count);
	}
}

static bool
apply_form(Call *call, const BkVector *arguments, int count, Datum *results)
{
	BkEvaluator *evaluator = call->base.evaluator;
	const Datum *values = arguments[call->form->column].values;

	if (bk_expression_needs_preparing(&call->base))
	{
		MemoryContext caller = MemoryContextSwitchTo(evaluator->memory);

		set_arguments(call, arguments, 0);
		call->prepared = call->form->prepare(call->fcinfo, Max(evaluator->rows, count));
		MemoryContextSwitchTo(caller);
	}

	/* Large values go one at a time, which frees each and lets a cancel through. */
	if (call->prepared == NULL ||
		(call->arguments[call->form->column]->length == -1 && bk_any_is_toasted(values, count)))
		return false;
	call->form->apply(call->prepared, values, count, results);
	return true;
}

static bool
apply_kernel(const Call *call, const BkVector *arguments, int count, Datum *results)
{
	return call->kernel(arguments[0].values, arguments[call->fcinfo->nargs - 1].values, count,
						results) &&
		   bk_kernel_results_fit(results, count, call->base.length);
}

static BkVector
call_without_nulls(Call *call, const BkVector *arguments, int count)
{
	BkVector result = bk_vector_create(count);

	if (call->kernel != NULL && apply_kernel(call, arguments, count, result.values))
		return result;
	if (call->form != NULL && apply_form(call, arguments, count, result.values))
		return result;
	call_for_each_row(call, arguments, count, &result);
	return result;
}

/* Packs the rows that have no NULL argument together, and spreads their results out again. */
static BkVector
call_around_nulls(Call *call, const BkVector *arguments, int count)
{
	BkVector result = {palloc0(count * sizeof(Datum)), palloc0(count)};
	BkVector *packed = palloc(call->fcinfo->nargs * sizeof(BkVector));
	int *places = palloc(count * sizeof(int));
	int packed_count = 0;

	for (int a = 0; a < call->fcinfo->nargs; a++)
		for (int row = 0; arguments[a].nulls != NULL && row < count; row++)
			result.nulls[row] |= arguments[a].nulls[row];
	for (int row = 0; row < count; row++)
	{
		places[packed_count] = row;
		packed_count += !result.nulls[row];
	}
	if (packed_count == 0)
		return result;
	for (int a = 0; a < call->fcinfo->nargs; a++)
	{
		packed[a] = bk_vector_create(packed_count);
		for (int i = 0; i < packed_count; i++)
			packed[a].values[i] = arguments[a].values[places[i]];
	}

	BkVector answers = call_without_nulls(call, packed, packed_count);

	for (int i = 0; i < packed_count; i++)
	{
		result.values[places[i]] = answers.values[i];
		result.nulls[places[i]] = bk_vector_is_null(answers, i);
	}
	return result;
}

static BkVector
evaluate_call(BkExpression *expression, const BkBatch *batch)
{
	Call *call = (Call *) expression;
	BkVector *arguments = palloc(call->fcinfo->nargs * sizeof(BkVector));
	bool has_nulls = false;

	check_stack_depth();
	for (int a = 0; a < call->fcinfo->nargs; a++)
	{
		arguments[a] = bk_expression_evaluate(call->arguments[a], batch);
		has_nulls |= arguments[a].nulls != NULL;
	}
	return has_nulls ? call_around_nulls(call, arguments, batch->count)
					 : call_without_nulls(call, arguments, batch->count);
}

/* A batch form applies only if no other argument than its column varies. */
static const BkBatchForm *
usable_form(PGFunction function, const List *arguments)
{
	const BkBatchForm *form = bk_find_batch_form(function);
	ListCell *item;

	foreach (item, arguments)
		if (form != NULL && foreach_current_index(item) != form->column &&
			contain_var_clause(lfirst(item)))
			return NULL;
	return form;
}

static bool
takes_call(Expr *node, Oid function, const List *arguments)
{
	ListCell *item;

	foreach (item, arguments)
		if (!bk_expression_is_light(lfirst(item)))
			return false;
	return list_length(arguments) <= MAX_ARGUMENTS && get_typbyval(exprType((Node *) node)) &&
		   func_strict(function) && bk_known_function(function) != NULL;
}

BkExpression *
bk_compile_call(BkEvaluator *evaluator, Expr *node)
{
	Oid function = bk_called_function((Node *) node);
	List *arguments = bk_call_arguments((Node *) node);
	ListCell *item;

	if (!OidIsValid(function) || !takes_call(node, function, arguments))
		return NULL;

	Call *call = bk_expression_create(evaluator, node, sizeof(Call), evaluate_call);

	fmgr_info(function, &call->function);
	fmgr_info_set_expr((Node *) node, &call->function);
	call->fcinfo = palloc0(SizeForFunctionCallInfo(MAX_ARGUMENTS));
	InitFunctionCallInfoData(*call->fcinfo, &call->function, list_length(arguments),
							 exprInputCollation((Node *) node), NULL, NULL);
	call->kernel = bk_find_kernel(node);
	call->form = usable_form(call->function.fn_addr, arguments);
	foreach (item, arguments)
		call->arguments[foreach_current_index(item)] =
			bk_expression_compile(evaluator, lfirst(item));
	return &call->base;
}
