/* "x IN (...)", "x = ANY (array)" and their negations, as lookups in a hash table. */
#include "prelude.h"

#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "scan/expr/expression.h"
#include "scan/keys/table.h"

typedef struct InList
{
	BkExpression base;
	BkExpression *operand;
	BkExpression *array;
	BkEquality equality;
	bool if_found; /* false for NOT IN */
	BkKeyTable *members;
	bool is_empty;
	bool has_null;
} InList;

static void
collect_members(InList *list, ArrayType *array)
{
	int16 length;
	bool by_value;
	char alignment;
	Datum *elements;
	bool *nulls;
	int count;

	get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
	deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &elements, &nulls,
					  &count);
	list->members = bk_key_table_create(&list->equality, 1);
	list->is_empty = count == 0;
	list->has_null = false;

	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		list->has_null |= nulls[i];
		if (!nulls[i])
			elements[kept++] = by_value ? bk_sign_extend(elements[i], length) : elements[i];
	}
	for (int i = 0; i < kept; i += BK_BATCH_ROWS)
	{
		uint32 numbers[BK_BATCH_ROWS];

		CHECK_FOR_INTERRUPTS();
		bk_key_table_add(list->members, &(BkVector){elements + i, NULL},
						 Min(kept - i, BK_BATCH_ROWS), numbers);
	}
}

static BkVector
evaluate_in_list(BkExpression *expression, const BkBatch *batch)
{
	InList *list = (InList *) expression;
	BkVector operand = bk_expression_evaluate(list->operand, batch);
	BkVector array = bk_expression_evaluate(list->array, batch);

	if (bk_vector_is_null(array, 0))
		return array;
	if (bk_expression_needs_preparing(expression))
	{
		MemoryContext caller = MemoryContextSwitchTo(expression->evaluator->memory);

		collect_members(list, DatumGetArrayTypeP(array.values[0]));
		MemoryContextSwitchTo(caller);
	}

	BkVector result = bk_vector_create(batch->count);
	uint32 numbers[BK_BATCH_ROWS];

	bk_key_table_find(list->members, &operand, batch->count, numbers);
	for (int i = 0; i < batch->count; i++)
		result.values[i] = BoolGetDatum((numbers[i] != BK_KEY_ABSENT) == list->if_found);

	/* A comparison with NULL is NULL, and so is the whole, unless another one has matched. */
	if (list->has_null || (operand.nulls != NULL && !list->is_empty))
		for (int i = 0; i < batch->count; i++)
			if (numbers[i] == BK_KEY_ABSENT && (list->has_null || operand.nulls[i]))
				bk_vector_set_null(&result, i, batch->count);
	return result;
}

BkExpression *
bk_compile_in_list(BkEvaluator *evaluator, ScalarArrayOpExpr *node)
{
	Oid equals = node->useOr ? node->opno : get_negator(node->opno);
	BkEquality equality = bk_operator_equality(equals, node->inputcollid);

	if (equality == BK_EQUALITY_OTHER || !bk_expression_is_light(linitial(node->args)) ||
		contain_var_clause(lsecond(node->args)))
		return NULL;

	InList *list = bk_expression_create(evaluator, (Expr *) node, sizeof(InList), evaluate_in_list);

	list->operand = bk_expression_compile(evaluator, linitial(node->args));
	list->array = bk_expression_compile(evaluator, lsecond(node->args));
	list->equality = equality;
	list->if_found = node->useOr;
	return &list->base;
}
