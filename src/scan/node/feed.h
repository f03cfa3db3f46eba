/*
 * Taking batches from any plan. A table node in it leaves a batch in the feed and returns one tuple
 * of NULLs, which an Append passes on as it would a row. Any other tuple is a row, and is
 * collected.
 */
#ifndef BITKIT_SCAN_NODE_FEED_H
#define BITKIT_SCAN_NODE_FEED_H

#include "nodes/execnodes.h"

#include "scan/read/pages.h"
#include "scan/read/rows.h"

/* Shared by all the table nodes of one plan, which are read one at a time. */
typedef struct BkFeed
{
	PlanState *input;
	BkPages pages;
	BkBatch batch;
	bool has_batch;
	bool has_ended;
	MemoryContext vectors; /* for filters */
	BkRowBuffer *rows;
} BkFeed;

extern BkFeed *bk_feed_create(PlanState *input);

/* The batch lasts until the next call. It is empty at the end. */
extern BkBatch bk_feed_next(BkFeed *feed);

/* Starts the input again. */
extern void bk_feed_rescan(BkFeed *feed);

#endif
