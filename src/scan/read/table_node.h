/*
 * The plan node that reads and filters one table, in place of a Seq Scan. For each batch it returns
 * one tuple of NULLs, which an Append passes on as it would a row. The batch itself is left in the
 * feed, where the aggregate node takes it from.
 */
#ifndef BITKIT_SCAN_READ_TABLE_NODE_H
#define BITKIT_SCAN_READ_TABLE_NODE_H

#include "nodes/extensible.h"

#include "scan/read/pages.h"

/* Shared by all the partitions under one aggregate node, which are read one at a time. */
typedef struct BkFeed
{
	BkPages pages;
	BkBatch batch;
	MemoryContext memory; /* for vectors; whoever uses it resets it afterwards */
} BkFeed;

/*
 * The plan's custom_private is two lists of integers: the numbers of the columns that the aggregate
 * node reads, as its Vars have them and as this table does.
 */
extern const CustomScanMethods bk_scan_table_methods;

/* Makes a feed, and has every table node in the tree `input` fill it. */
extern BkFeed *bk_feed_create(PlanState *input);

#endif
