/* A hash join whose inner side is in memory. */
#include "prelude.h"

#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "utils/datum.h"

#include "rollup/answer/dimension.h"
#include "scan/keys/table.h"

typedef struct Row
{
	struct Row *next; /* with the same key */
	NullableDatum cells[FLEXIBLE_ARRAY_MEMBER];
} Row;

struct BkDimension
{
	const BkDimensionPlan *plan;
	BkFeed *feed;
	BkExpression *value;
	TupleDesc columns;
	MemoryContext vectors;

	MemoryContext memory;
	BkKeyTable *keys;
	List *rows; /* the first of each key; none for the NULL key */
};

BkDimension *
bk_dimension_create(const BkDimensionPlan *plan, BkFeed *feed, BkEvaluator *evaluator)
{
	BkDimension *dimension = palloc(sizeof(BkDimension));

	*dimension = (BkDimension){plan, feed, bk_expression_compile(evaluator, plan->value),
							   ExecGetResultType(feed->input), .vectors = bk_vector_memory()};
	return dimension;
}

static void
load_batch(BkDimension *dimension, const BkBatch *batch)
{
	int width = dimension->columns->natts;
	BkVector values = bk_expression_evaluate(dimension->value, batch);
	BkVector *columns = palloc(width * sizeof(BkVector));
	uint32 *keys = palloc(batch->count * sizeof(uint32));

	bk_key_table_add(dimension->keys, &values, batch->count, keys);
	for (int c = 0; c < width; c++)
		columns[c] = bk_batch_column(batch, (AttrNumber) (c + 1));
	MemoryContextSwitchTo(dimension->memory);
	while ((uint32) list_length(dimension->rows) < bk_key_table_count(dimension->keys))
		dimension->rows = lappend(dimension->rows, NULL);
	for (int i = 0; i < batch->count; i++)
	{
		if (bk_vector_is_null(values, i))
			continue;

		Row *row = palloc0(sizeof(Row) + width * sizeof(NullableDatum));
		ListCell *first = list_nth_cell(dimension->rows, (int) keys[i]);

		for (int c = 0; c < width; c++)
			if (!(row->cells[c].isnull = bk_vector_is_null(columns[c], i)))
				row->cells[c].value =
					datumCopy(columns[c].values[i], TupleDescAttr(dimension->columns, c)->attbyval,
							  TupleDescAttr(dimension->columns, c)->attlen);
		row->next = lfirst(first);
		lfirst(first) = row;
	}
}

bool
bk_dimension_load(BkDimension *dimension)
{
	MemoryContext caller = CurrentMemoryContext;
	bool fits = true;

	dimension->memory = AllocSetContextCreate(caller, "bitkit dimension", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(dimension->memory);
	dimension->keys = bk_key_table_create(&dimension->plan->equality, 1);
	dimension->rows = NIL;
	while (fits)
	{
		MemoryContextSwitchTo(dimension->feed->input->state->es_query_cxt);

		BkBatch batch = bk_feed_next(dimension->feed);

		if (batch.count == 0)
			break;
		MemoryContextSwitchTo(dimension->vectors);
		load_batch(dimension, &batch);
		MemoryContextReset(dimension->vectors);
		fits = MemoryContextMemAllocated(dimension->memory, true) <= 2 * get_hash_memory_limit();
	}
	MemoryContextSwitchTo(caller);
	return fits;
}

/* `match` is NULL where there is none. */
static HeapTupleHeader
joined_row(const BkDimension *dimension, HeapTupleHeader row, int width, const Row *match)
{
	NullableDatum *cells = palloc((width + dimension->columns->natts) * sizeof(NullableDatum));

	memcpy(cells, row, width * sizeof(NullableDatum));
	for (int c = 0; c < dimension->columns->natts; c++)
		cells[width + c] = match != NULL ? match->cells[c] : (NullableDatum){.isnull = true};
	return (HeapTupleHeader) cells;
}

static void
pass_on(BkDimension *dimension, BkBatch *joined, int width, BkJoinedSink sink, void *argument)
{
	CHECK_FOR_INTERRUPTS();
	if (joined->count > 0)
		sink(*joined, width + dimension->columns->natts, argument);
	joined->count = 0;
	MemoryContextReset(dimension->vectors);
}

void
bk_dimension_join(BkDimension *dimension, BkBatch rows, int width, BkVector values,
				  BkJoinedSink sink, void *argument)
{
	JoinType type = dimension->plan->type;
	uint32 *keys = palloc(rows.count * sizeof(uint32));
	BkBatch joined = {.tuples = palloc(BK_BATCH_ROWS * sizeof(HeapTupleHeader))};

	bk_key_table_find(dimension->keys, &values, rows.count, keys);

	MemoryContext caller = MemoryContextSwitchTo(dimension->vectors);

	for (int i = 0; i < rows.count; i++)
	{
		const Row *match =
			keys[i] != BK_KEY_ABSENT ? list_nth(dimension->rows, (int) keys[i]) : NULL;

		if (match != NULL ? type == JOIN_ANTI : type == JOIN_INNER || type == JOIN_SEMI)
			continue;
		do
		{
			joined.tuples[joined.count++] = joined_row(dimension, rows.tuples[i], width, match);
			if (joined.count == BK_BATCH_ROWS)
				pass_on(dimension, &joined, width, sink, argument);
		} while (match != NULL && type != JOIN_SEMI && (match = match->next) != NULL);
	}
	pass_on(dimension, &joined, width, sink, argument);
	MemoryContextSwitchTo(caller);
}
