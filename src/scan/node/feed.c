/* Taking batches from any plan. */
#include "prelude.h"

#include "executor/executor.h"

#include "scan/expr/expression.h"
#include "scan/node/feed.h"
#include "scan/node/table_node.h"

static void
connect_tables(PlanState *state, BkFeed *feed, const List *above)
{
	List *path = lappend(list_copy(above), state);

	if (state == NULL)
		return;
	if (IsA(state, AppendState))
	{
		for (int i = 0; i < ((AppendState *) state)->as_nplans; i++)
			connect_tables(((AppendState *) state)->appendplans[i], feed, path);
	}
	else if (IsA(state, ResultState))
		connect_tables(outerPlanState(state), feed, path);
	else
		bk_connect_table_node(state, feed, path);
}

BkFeed *
bk_feed_create(PlanState *input)
{
	BkFeed *feed = palloc0(sizeof(BkFeed));

	feed->input = input;
	feed->rows = bk_row_buffer_create(ExecGetResultType(input));
	connect_tables(input, feed, NIL);
	return feed;
}

/* Rows that were collected before a batch come first, so that all keep the plan's order. */
BkBatch
bk_feed_next(BkFeed *feed)
{
	bk_row_buffer_empty(feed->rows);
	while (!feed->has_batch && !feed->has_ended)
	{
		TupleTableSlot *row = ExecProcNode(feed->input);

		feed->has_ended = TupIsNull(row);
		if (!feed->has_ended && !feed->has_batch && bk_row_buffer_add_slot(feed->rows, row))
			break;
	}
	if (!feed->has_batch || feed->rows->batch.count > 0)
		return feed->rows->batch;
	feed->has_batch = false;
	return feed->batch;
}

void
bk_feed_rescan(BkFeed *feed)
{
	bk_pages_release(&feed->pages);
	feed->has_batch = feed->has_ended = false;
	if (feed->input->chgParam == NULL)
		ExecReScan(feed->input);
}
