/* Returning groups from a plan node: HAVING, the projection, and rescans that change nothing. */
#ifndef BITKIT_SCAN_NODE_OUTPUT_H
#define BITKIT_SCAN_NODE_OUTPUT_H

#include "commands/explain.h"
#include "nodes/execnodes.h"

typedef struct BkNodeOutput
{
	CustomScanState *node;
	Bitmapset *parameters; /* those that the node's custom_exprs read */
	bool expects_rescans;
	Tuplestorestate *kept; /* the groups that have been returned, if it does */
	TupleTableSlot *kept_row;
	bool has_ended;
} BkNodeOutput;

/* Stores one more group in the scan slot, or returns false. It runs in per-tuple memory. */
typedef bool (*BkGroupSource)(CustomScanState *node, TupleTableSlot *slot);

extern void bk_node_output_init(BkNodeOutput *output, CustomScanState *node, int flags);
extern TupleTableSlot *bk_node_output_next(BkNodeOutput *output, BkGroupSource source);

/* Returns true if it will return the same groups again, and false if the source must start over. */
extern bool bk_node_output_rescan(BkNodeOutput *output, bool has_same_input);
extern void bk_node_output_end(BkNodeOutput *output);

/* The keys are the first entries of the custom_scan_tlist. */
extern void bk_explain_group_keys(CustomScanState *node, int key_count, List *ancestors,
								  ExplainState *output);

#endif
