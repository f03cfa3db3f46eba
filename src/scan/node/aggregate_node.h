/* The plan node that groups and aggregates batches, in place of an Agg. */
#ifndef BITKIT_SCAN_NODE_AGGREGATE_NODE_H
#define BITKIT_SCAN_NODE_AGGREGATE_NODE_H

#include "nodes/extensible.h"

/*
 * The members of the plan's custom_private. Its custom_exprs has a list for each output: a key, or
 * else a FILTER, which may be NULL, and the arguments. Its lefttree is any plan.
 */
enum
{
	BK_AGGREGATE_OUTPUTS,    /* the keys, then each Aggref or ungrouped column; never run */
	BK_AGGREGATE_OPERATORS,  /* of the keys' equality */
	BK_AGGREGATE_EQUALITIES, /* their BkEqualities */
};

/*
 * A partial node returns fragments, in one bytea column. A final node merges those from a Gather.
 * The other two return a row for each group, as their custom_scan_tlist describes it.
 */
extern const CustomScanMethods bk_scan_aggregate_methods, bk_scan_partial_aggregate_methods,
	bk_scan_final_aggregate_methods;

#endif
