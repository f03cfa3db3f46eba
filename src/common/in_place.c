/*
 * PL/pgSQL passes a variable read-write only if a read-write result was assigned to it. But the
 * executor must never hold such a pointer, since it would use it again after a function had changed
 * or freed the value. Two rules keep read-write results in the hands of PL/pgSQL alone:
 *
 * 1. Only a call in a lone expression, such as PL/pgSQL evaluates by itself, returns one. The
 *    support function sees the query while it is planned, and marks the call.
 * 2. The pointer is a loan to the running PL/pgSQL function. If the value outlives that function,
 *    as it does after RETURN v, the pointer turns read-only.
 */
#include "prelude.h"

#include "lib/ilist.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"

#include "common/in_place.h"
#include "compat/in_place.h"

/* The mark is a FuncExpr's location, which nothing compares, and where any negative is unknown. */
#define MARKED_LOCATION (-2)

/* The loans to one call of a PL/pgSQL function. This lives in the memory of that call. */
typedef struct Borrower
{
	MemoryContextCallback on_exit;
	dlist_head loans;
} Borrower;

/* This lives in the memory of the value. */
typedef struct Loan
{
	MemoryContextCallback on_free;
	dlist_node link;
	ExpandedObjectHeader *value; /* NULL once the loan has ended */
} Loan;

static bool
is_marked(const Node *call)
{
	return call != NULL && IsA(call, FuncExpr) &&
		   ((const FuncExpr *) call)->location == MARKED_LOCATION;
}

static bool
is_variable(const Node *node)
{
	return IsA(node, Param) && ((const Param *) node)->paramkind == PARAM_EXTERN;
}

static bool
is_lone_expression(const PlannerInfo *root)
{
	const Query *query = root != NULL ? root->parse : NULL;

	return query != NULL && root->parent_root == NULL && query->commandType == CMD_SELECT &&
		   list_length(query->targetList) == 1 && list_length(query->rtable) == 1 &&
		   linitial_node(RangeTblEntry, query->rtable)->rtekind == RTE_RESULT && !query->hasAggs &&
		   !query->hasWindowFuncs && !query->hasTargetSRFs && !query->hasSubLinks &&
		   query->groupingSets == NIL;
}

/* Marks a call that takes a variable, or a marked call, of the type that it returns. */
static Node *
mark_call(const SupportRequestSimplify *request)
{
	ListCell *item;

	if (!is_lone_expression(request->root))
		return NULL;
	foreach (item, request->fcall->args)
	{
		const Node *argument = lfirst(item);

		if ((is_variable(argument) || is_marked(argument)) &&
			exprType(argument) == request->fcall->funcresulttype)
		{
			FuncExpr *marked = copyObject(request->fcall);

			marked->location = MARKED_LOCATION;
			return (Node *) marked;
		}
	}
	return NULL;
}

static Node *
find_assigned_variable(const SupportRequestModifyInPlace *request)
{
	ListCell *item;

	foreach (item, request->args)
		if (is_variable(lfirst(item)) && lfirst_node(Param, item)->paramid == request->paramid)
			return lfirst(item);
	return NULL;
}

Node *
bk_in_place_request(Node *request)
{
	if (BK_HAS_MODIFY_IN_PLACE && IsA(request, SupportRequestSimplify))
		return mark_call((SupportRequestSimplify *) request);
	if (bk_is_modify_in_place_request(request))
		return find_assigned_variable((SupportRequestModifyInPlace *) request);
	return NULL;
}

BK_FUNCTION(bk_in_place_support)
{
	PG_RETURN_POINTER(bk_in_place_request((Node *) PG_GETARG_POINTER(0)));
}

bool
bk_may_change_in_place(FunctionCallInfo fcinfo)
{
	return BK_HAS_MODIFY_IN_PLACE && fcinfo->flinfo != NULL && is_marked(fcinfo->flinfo->fn_expr);
}

void *
bk_changeable_arg(FunctionCallInfo fcinfo, int argument, const ExpandedObjectMethods *methods)
{
	if (!bk_may_change_in_place(fcinfo) || PG_ARGISNULL(argument) ||
		!VARATT_IS_EXTERNAL_EXPANDED_RW(PG_GETARG_POINTER(argument)))
		return NULL;

	void *object = bk_expanded_get(PG_GETARG_DATUM(argument), methods);

	for (int other = 0; object != NULL && other < PG_NARGS(); other++)
		if (other != argument && !PG_ARGISNULL(other) &&
			PG_GETARG_DATUM(other) == bk_result_datum(object))
			return NULL;
	return object;
}

static void
forget_loan(void *argument)
{
	Loan *loan = argument;

	if (loan->value != NULL)
		dlist_delete(&loan->link);
}

static void
end_loans(void *argument)
{
	Borrower *borrower = argument;

	while (!dlist_is_empty(&borrower->loans))
	{
		Loan *loan = dlist_container(Loan, link, dlist_pop_head_node(&borrower->loans));

		SET_VARTAG_EXTERNAL(loan->value->eoh_rw_ptr, VARTAG_EXPANDED_RO);
		loan->value = NULL;
	}
}

/* The argument of a context's callback, or NULL if it has no such callback. */
static void *
find_callback(MemoryContext memory, MemoryContextCallbackFunction function)
{
	for (MemoryContextCallback *callback = memory->reset_cbs; callback; callback = callback->next)
		if (callback->func == function)
			return callback->arg;
	return NULL;
}

/*
 * The memory that SPI_connect() made for the innermost running function, or NULL. It belongs to the
 * transaction, or to the portal if the function may commit, and the newest child comes first.
 */
static MemoryContext
running_function_memory(void)
{
	MemoryContext parents[] = {TopTransactionContext, PortalContext};

	for (Size i = 0; i < lengthof(parents) && parents[i] != NULL; i++)
		for (MemoryContext child = parents[i]->firstchild; child; child = child->nextchild)
			if (strcmp(child->name, "SPI Proc") == 0)
				return child;
	return NULL;
}

static bool
lend(ExpandedObjectHeader *value)
{
	MemoryContext memory = running_function_memory();

	if (memory == NULL)
		return false;

	Borrower *borrower = find_callback(memory, end_loans);

	if (borrower == NULL)
	{
		borrower = MemoryContextAlloc(memory, sizeof(Borrower));
		borrower->on_exit = (MemoryContextCallback){.func = end_loans, .arg = borrower};
		dlist_init(&borrower->loans);
		MemoryContextRegisterResetCallback(memory, &borrower->on_exit);
	}

	Loan *loan = MemoryContextAlloc(value->eoh_context, sizeof(Loan));

	*loan = (Loan){.on_free = {.func = forget_loan, .arg = loan}, .value = value};
	dlist_push_head(&borrower->loans, &loan->link);
	MemoryContextRegisterResetCallback(value->eoh_context, &loan->on_free);
	return true;
}

Datum
bk_changeable_datum(FunctionCallInfo fcinfo, void *result)
{
	ExpandedObjectHeader *value = result;

	if (bk_may_change_in_place(fcinfo) &&
		(find_callback(value->eoh_context, forget_loan) != NULL || lend(value)))
		return EOHPGetRWDatum(value);
	return bk_result_datum(value);
}
