/* ARRAY[a, b, c] of booleans, as the steps of a funnel are written. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "utils/array.h"

#include "scan/expr/expression.h"

/* A row's pattern has one bit for each true element, and above those one for each NULL. */
#define MAX_ELEMENTS 32
#define REMEMBERED_PATTERNS 256

typedef struct BooleanArray
{
	BkExpression base;
	List *elements;
} BooleanArray;

static Datum
array_of(uint64 pattern, int length)
{
	Datum values[MAX_ELEMENTS];
	bool nulls[MAX_ELEMENTS];

	for (int i = 0; i < length; i++)
	{
		values[i] = BoolGetDatum(pattern >> i & 1);
		nulls[i] = pattern >> (MAX_ELEMENTS + i) & 1;
	}
	return PointerGetDatum(
		construct_md_array(values, nulls, 1, &length, &(int){1}, BOOLOID, 1, true, TYPALIGN_CHAR));
}

static uint64 *
patterns_of(const BooleanArray *array, const BkBatch *batch)
{
	uint64 *patterns = palloc0(batch->count * sizeof(uint64));
	ListCell *item;

	check_stack_depth();
	foreach (item, array->elements)
	{
		BkVector element = bk_expression_evaluate(lfirst(item), batch);
		int bit = foreach_current_index(item);

		for (int i = 0; i < batch->count; i++)
			patterns[i] |= (uint64) DatumGetBool(element.values[i]) << bit;
		for (int i = 0; element.nulls != NULL && i < batch->count; i++)
			patterns[i] |= (uint64) element.nulls[i] << (MAX_ELEMENTS + bit);
	}
	return patterns;
}

/* A batch has few different patterns, so its rows share their arrays. */
static BkVector
evaluate_array(BkExpression *expression, const BkBatch *batch)
{
	const BooleanArray *array = (BooleanArray *) expression;
	const uint64 *patterns = patterns_of(array, batch);
	BkVector result = bk_vector_create(batch->count);
	struct
	{
		uint64 pattern;
		Datum array;
	} remembered[REMEMBERED_PATTERNS] = {0};

	for (int i = 0; i < batch->count; i++)
	{
		uint32 place = hash_combine((uint32) patterns[i],
									murmurhash32(patterns[i] >> 8 ^ patterns[i] >> MAX_ELEMENTS)) %
					   REMEMBERED_PATTERNS;

		if (remembered[place].array == 0 || remembered[place].pattern != patterns[i])
		{
			remembered[place].pattern = patterns[i];
			remembered[place].array = array_of(patterns[i], list_length(array->elements));
		}
		result.values[i] = remembered[place].array;
	}
	return result;
}

BkExpression *
bk_compile_boolean_array(BkEvaluator *evaluator, ArrayExpr *node)
{
	if (node->element_typeid != BOOLOID || node->multidims ||
		list_length(node->elements) > MAX_ELEMENTS)
		return NULL;

	BooleanArray *array =
		bk_expression_create(evaluator, (Expr *) node, sizeof(BooleanArray), evaluate_array);
	ListCell *item;

	foreach (item, node->elements)
		array->elements = lappend(array->elements, bk_expression_compile(evaluator, lfirst(item)));
	return &array->base;
}
