/* Evaluating keys, FILTERs and arguments on batches, and handing them to the groups. */
#include "prelude.h"

#include "executor/executor.h"
#include "utils/expandeddatum.h"

#include "scan/node/aggregation.h"

/* A batch is taken in slices, which shrink if one takes more than this for its vectors... */
#define SLICE_MEMORY ((Size) 1024 * 1024)

/* ...or more than this share of the groups' memory. */
#define SLICE_SHARE 0.25
#define FIRST_SLICE_ROWS 8

typedef struct Inputs
{
	BkExpression *filter; /* or NULL */
	List *arguments;
} Inputs;

BkExpression *
bk_aggregation_compile(BkAggregation *aggregation, Expr *expression)
{
	if (!IsA(expression, Var))
		(void) ExecInitExpr(expression, aggregation->evaluator->parent);
	return bk_expression_compile(aggregation->evaluator, expression);
}

static List *
compile_all(BkAggregation *aggregation, const List *expressions)
{
	List *compiled = NIL;
	ListCell *item;

	foreach (item, expressions)
		compiled = lappend(compiled, bk_aggregation_compile(aggregation, lfirst(item)));
	return compiled;
}

BkAggregation *
bk_aggregation_create(PlanState *parent, const List *keys, const List *equalities, double rows)
{
	BkAggregation *aggregation = palloc(sizeof(BkAggregation));
	BkEquality *columns = palloc(list_length(keys) * sizeof(BkEquality));

	for (int i = 0; i < list_length(keys); i++)
		columns[i] = (BkEquality) list_nth_int(equalities, i);
	*aggregation = (BkAggregation){bk_evaluator_create(parent, rows),
								   bk_groups_create(parent->state, columns, list_length(keys)),
								   .vectors = bk_vector_memory(), FIRST_SLICE_ROWS};
	aggregation->keys = compile_all(aggregation, keys);
	return aggregation;
}

void
bk_aggregation_add_reducer(BkAggregation *aggregation, BkReducer *reducer, const List *arguments,
						   Expr *filter)
{
	Inputs *inputs = palloc(sizeof(Inputs));

	*inputs = (Inputs){filter != NULL ? bk_aggregation_compile(aggregation, filter) : NULL,
					   compile_all(aggregation, arguments)};
	aggregation->inputs = lappend(aggregation->inputs, inputs);
	bk_groups_add_reducer(aggregation->groups, reducer);
}

BkVector *
bk_evaluate_all(const List *expressions, int first, const BkBatch *batch)
{
	BkVector *vectors = palloc(list_length(expressions) * sizeof(BkVector));

	for (int i = first; i < list_length(expressions); i++)
		vectors[i - first] = bk_expression_evaluate(list_nth(expressions, i), batch);
	return vectors;
}

void
bk_apply_filter(BkExpression *filter, BkBatch *batch, BkRowGroups *groups)
{
	const Datum *passes = bk_expression_evaluate(filter, batch).values;
	HeapTupleHeader *tuples = palloc(batch->count * sizeof(HeapTupleHeader));

	if (groups->numbers != NULL)
	{
		uint32 *kept = palloc(batch->count * sizeof(uint32));

		for (int i = 0, count = 0; i < batch->count; count += passes[i++] != 0)
			kept[count] = groups->numbers[i];
		groups->numbers = kept;
	}
	batch->count = bk_batch_select(batch, passes, tuples);
	batch->tuples = tuples;
}

static void
add_slice(BkAggregation *aggregation, const BkBatch *slice)
{
	BkRowGroups of_all = bk_groups_find(aggregation->groups,
										bk_evaluate_all(aggregation->keys, 0, slice), slice->count);

	for (int r = 0; r < list_length(aggregation->inputs); r++)
	{
		const Inputs *inputs = list_nth(aggregation->inputs, r);
		BkRowGroups groups = of_all;
		BkBatch rows = *slice;

		if (inputs->filter != NULL)
			bk_apply_filter(inputs->filter, &rows, &groups);
		if (rows.count > 0)
			bk_groups_add(aggregation->groups, r, groups,
						  bk_evaluate_all(inputs->arguments, 0, &rows), rows.count);
	}
}

void
bk_aggregation_take_rows(BkAggregation *aggregation, BkBatch *rest)
{
	MemoryContext caller = MemoryContextSwitchTo(aggregation->vectors);
	double fullness = bk_groups_fullness(aggregation->groups);
	BkBatch slice = *rest;

	slice.count = Min(rest->count, aggregation->slice_rows);
	add_slice(aggregation, &slice);
	if (MemoryContextMemAllocated(aggregation->vectors, false) > SLICE_MEMORY ||
		bk_groups_fullness(aggregation->groups) > fullness + SLICE_SHARE)
		aggregation->slice_rows = Max(slice.count / 2, 1);
	else
		aggregation->slice_rows = Max(aggregation->slice_rows, 2 * slice.count);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(aggregation->vectors);
	rest->tuples += slice.count;
	rest->count -= slice.count;
}

void
bk_aggregation_add_batch(BkAggregation *aggregation, BkBatch batch)
{
	while (batch.count > 0)
	{
		bk_aggregation_take_rows(aggregation, &batch);
		bk_groups_make_room(aggregation->groups);
	}
}

bool
bk_aggregation_store_group(BkAggregation *aggregation, TupleTableSlot *slot)
{
	if (!bk_groups_next(aggregation->groups, ExecClearTuple(slot)->tts_values, slot->tts_isnull))
		return false;
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
		slot->tts_values[i] =
			MakeExpandedObjectReadOnly(slot->tts_values[i], slot->tts_isnull[i],
									   TupleDescAttr(slot->tts_tupleDescriptor, i)->attlen);
	ExecStoreVirtualTuple(slot);
	return true;
}

void
bk_aggregation_reset(BkAggregation *aggregation)
{
	bk_groups_reset(aggregation->groups);
	bk_evaluator_reset(aggregation->evaluator);
}
