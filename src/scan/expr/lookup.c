/* Calls of lookups, a batch of keys at a time. */
#include "prelude.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "scan/expr/expression.h"
#include "scan/expr/lookup.h"
#include "server/own.h"

typedef struct LookupCall
{
	BkExpression base;
	const BkLookup *lookup;
	BkExpression *source;
	BkExpression *key;
	void *state;
} LookupCall;

static const BkLookup *registered;
static int registered_count;

void
bk_register_lookups(const BkLookup *lookups, int count)
{
	Assert(registered == NULL);
	registered = lookups;
	registered_count = count;
}

/* NULL unless this is a call of a lookup whose source is the same in every row. */
static const BkLookup *
lookup_of(Node *node)
{
	if (!IsA(node, FuncExpr) || list_length(((FuncExpr *) node)->args) != 2 ||
		contain_var_clause(linitial(((FuncExpr *) node)->args)))
		return NULL;

	PGFunction function = bk_own_function(((FuncExpr *) node)->funcid);

	for (int i = 0; i < registered_count; i++)
		if (registered[i].function == function)
			return &registered[i];
	return NULL;
}

/* Puts the list of its arguments in the place of each lookup. */
static Node *
without_lookups(Node *node, void *unused)
{
	if (node != NULL && lookup_of(node) != NULL)
		node = (Node *) ((FuncExpr *) node)->args;
	return expression_tree_mutator(node, without_lookups, unused);
}

bool
bk_depends_on_call_order(Node *expression)
{
	return contain_volatile_functions(expression) &&
		   contain_volatile_functions(without_lookups(expression, NULL));
}

static BkVector
evaluate_lookup(BkExpression *expression, const BkBatch *batch)
{
	LookupCall *call = (LookupCall *) expression;
	BkVector source = bk_expression_evaluate(call->source, batch);
	BkVector keys = bk_expression_evaluate(call->key, batch);

	if (bk_vector_is_null(source, 0))
		return source;
	if (keys.nulls != NULL && memchr(keys.nulls, false, batch->count) == NULL)
		return keys;
	if (bk_expression_needs_preparing(expression))
	{
		MemoryContext caller = MemoryContextSwitchTo(expression->evaluator->memory);

		call->state = call->lookup->begin(call->lookup, source.values[0]);
		MemoryContextSwitchTo(caller);
	}

	BkVector result = bk_vector_create(batch->count);
	int32 found[BK_BATCH_ROWS];

	call->lookup->find(call->state, keys, batch->count, found);
	for (int i = 0; i < batch->count; i++)
		if ((result.values[i] = (Datum) (int64) found[i]) == 0)
			bk_vector_set_null(&result, i, batch->count);
	return result;
}

/* Outside a plan a scan may outlast its statement, and so must remember nothing of a table. */
BkExpression *
bk_compile_lookup(BkEvaluator *evaluator, Expr *node)
{
	const BkLookup *lookup = evaluator->parent != NULL ? lookup_of((Node *) node) : NULL;

	if (lookup == NULL)
		return NULL;

	LookupCall *call = bk_expression_create(evaluator, node, sizeof(LookupCall), evaluate_lookup);

	call->lookup = lookup;
	call->source = bk_expression_compile(evaluator, linitial(((FuncExpr *) node)->args));
	call->key = bk_expression_compile(evaluator, lsecond(((FuncExpr *) node)->args));
	return &call->base;
}
