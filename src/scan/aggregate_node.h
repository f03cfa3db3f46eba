/* The plan node that groups and aggregates batches, in place of an Agg. */
#ifndef BITKIT_SCAN_AGGREGATE_NODE_H
#define BITKIT_SCAN_AGGREGATE_NODE_H

#include "nodes/extensible.h"

/*
 * The plan's custom_scan_tlist has the keys and then the Aggrefs, and its custom_private has one
 * list: the keys' equality operators. Its lefttree is a table node, or an Append of them. The two
 * sets of methods differ only in the name that EXPLAIN shows.
 */
extern const CustomScanMethods bk_scan_aggregate_methods;
extern const CustomScanMethods bk_scan_partial_aggregate_methods;

#endif
