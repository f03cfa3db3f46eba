/*
 * A step function of a time column, such as a time bucket or any function of one. The server
 * computes it for one row of each span of time, and the other rows look that result up.
 */
#include "prelude.h"

#include "utils/datum.h"

#include "scan/expr/expression.h"
#include "scan/time/spans.h"

/* Adding a span moves those after it, and finding one is a binary search. */
#define MOST_SPANS 16384
#define MOST_RESULT_BYTES ((Size) 512 * 1024)

typedef struct Known
{
	BkSpan span;
	NullableDatum result;
} Known;

typedef struct Stepwise
{
	BkExpression base;
	BkExpression *by_row;
	AttrNumber column;
	BkSpanFinder *finder;

	/* These are of one scan. */
	Known *known; /* in order, and without overlaps */
	int count;
	int room;
	Size result_bytes;
	bool has_arguments;
	bool knows_null;
	NullableDatum of_null;
} Stepwise;

static NullableDatum
compute(const Stepwise *stepwise, const BkBatch *batch, int row)
{
	BkBatch one = *batch;

	one.tuples += row;
	one.count = 1;

	BkVector result = bk_expression_evaluate(stepwise->by_row, &one);

	return (NullableDatum){result.values[0], bk_vector_is_null(result, 0)};
}

static NullableDatum
kept(Stepwise *stepwise, NullableDatum result)
{
	if (result.isnull || stepwise->base.by_value)
		return result;

	MemoryContext caller = MemoryContextSwitchTo(stepwise->base.evaluator->memory);

	stepwise->result_bytes += datumGetSize(result.value, false, stepwise->base.length);
	result.value = datumCopy(result.value, false, stepwise->base.length);
	MemoryContextSwitchTo(caller);
	return result;
}

/* The place of the first span that does not end before the time. */
static inline int
place_of(const Stepwise *stepwise, int64 time)
{
	const Known *at = stepwise->known;

	if (stepwise->count == 0)
		return 0;
	for (int left = stepwise->count; left > 1; left -= left / 2)
		at += at[left / 2 - 1].span.last < time ? left / 2 : 0;
	return (int) (at - stepwise->known) + (at->span.last < time);
}

static void
insert(Stepwise *stepwise, int place, Known added)
{
	if (stepwise->count == stepwise->room)
	{
		stepwise->room = Max(2 * stepwise->room, 16);
		stepwise->known = stepwise->count == 0
							  ? MemoryContextAlloc(stepwise->base.evaluator->memory,
												   stepwise->room * sizeof(Known))
							  : repalloc(stepwise->known, stepwise->room * sizeof(Known));
	}

	Known *at = &stepwise->known[place];

	memmove(at + 1, at, (stepwise->count++ - place) * sizeof(Known));
	*at = added;
}

/* The row comes first, so that any error is the one that the server raises for it. */
static pg_noinline Known
learn(Stepwise *stepwise, const BkBatch *batch, int row, int64 time, int place)
{
	Known learnt = {.result = compute(stepwise, batch, row)};

	if (!stepwise->has_arguments)
		bk_span_finder_prepare(stepwise->finder, stepwise->base.evaluator->context);
	stepwise->has_arguments = true;
	learnt.span = bk_steady_span(stepwise->finder, time);
	if (place > 0)
		learnt.span.first = Max(learnt.span.first, stepwise->known[place - 1].span.last + 1);
	if (place < stepwise->count)
		learnt.span.last = Min(learnt.span.last, stepwise->known[place].span.first - 1);
	if (stepwise->count < MOST_SPANS && stepwise->result_bytes < MOST_RESULT_BYTES)
	{
		learnt.result = kept(stepwise, learnt.result);
		insert(stepwise, place, learnt);
	}
	return learnt;
}

static pg_noinline NullableDatum
result_of_null(Stepwise *stepwise, const BkBatch *batch, int row)
{
	if (!stepwise->knows_null)
		stepwise->of_null = kept(stepwise, compute(stepwise, batch, row));
	stepwise->knows_null = true;
	return stepwise->of_null;
}

static BkVector
evaluate_stepwise(BkExpression *expression, const BkBatch *batch)
{
	Stepwise *stepwise = (Stepwise *) expression;
	BkVector times = bk_batch_column(batch, stepwise->column),
			 results = bk_vector_create(batch->count);
	Known last = {.span = {1, 0}};

	if (bk_expression_needs_preparing(expression))
		*stepwise = (Stepwise){stepwise->base, stepwise->by_row, stepwise->column,
							   .finder = stepwise->finder};
	for (int row = 0; row < batch->count; row++)
	{
		int64 time = (int64) times.values[row];

		if (unlikely(bk_vector_is_null(times, row)))
			last = (Known){{1, 0}, result_of_null(stepwise, batch, row)};
		else if ((time < last.span.first) | (time > last.span.last))
		{
			int place = place_of(stepwise, time);

			last = place < stepwise->count && stepwise->known[place].span.first <= time
					   ? stepwise->known[place]
					   : learn(stepwise, batch, row, time, place);
		}
		results.values[row] = last.result.value;
		if (unlikely(last.result.isnull))
			bk_vector_set_null(&results, row, batch->count);
	}
	return results;
}

BkExpression *
bk_compile_stepwise(BkEvaluator *evaluator, Expr *node)
{
	const Var *column = bk_time_column_of(node);
	List *chains = NIL;

	if (column == NULL || !bk_find_steps(node, &chains))
		return NULL;

	Stepwise *stepwise = bk_expression_create(evaluator, node, sizeof(Stepwise), evaluate_stepwise);

	stepwise->by_row = bk_compile_by_row(evaluator, node);
	stepwise->column = column->varattno;
	stepwise->finder = bk_span_finder(chains, column->vartype, evaluator->parent);
	return &stepwise->base;
}
