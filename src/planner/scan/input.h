/* The paths that feed the batch aggregate. */
#ifndef BITKIT_PLANNER_SCAN_INPUT_H
#define BITKIT_PLANNER_SCAN_INPUT_H

#include "nodes/pathnodes.h"

/* The share of the executor's cost for each row that is left when rows come in batches. */
#define BK_SCAN_ROW_COST_SHARE 0.25

typedef struct BkScanInput
{
	Path *path;          /* NULL if there is none */
	double batched_rows; /* the rest come one at a time */
} BkScanInput;

/* The cheapest path of a relation from whose target all the expressions can be computed. */
extern BkScanInput bk_scan_input(PlannerInfo *root, RelOptInfo *rel, List *expressions,
								 bool in_parallel);

#endif
