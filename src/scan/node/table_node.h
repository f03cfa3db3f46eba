/* The plan node that reads and filters one table a batch at a time, in place of a Seq Scan. */
#ifndef BITKIT_SCAN_NODE_TABLE_NODE_H
#define BITKIT_SCAN_NODE_TABLE_NODE_H

#include "nodes/extensible.h"

#include "scan/node/feed.h"

/* The plan's custom_private is a list of integers: the table's number for each column of the feed.
 */
extern const CustomScanMethods bk_scan_table_methods;

/* Does nothing unless it is a table node. `path` has the nodes that its batches pass through. */
extern void bk_connect_table_node(PlanState *state, BkFeed *feed, List *path);

#endif
