/* Deciding whether the batch scan can answer a query exactly. */
#ifndef BITKIT_SCAN_PLAN_QUERY_H
#define BITKIT_SCAN_PLAN_QUERY_H

#include "nodes/pathnodes.h"

typedef struct BkScanQuery
{
	PathTarget *keys; /* the GROUP BY expressions, then the columns that depend on them */
	List *equalities; /* the OID of each key's equality operator */
	List *aggregates; /* each distinct Aggref of the target list and of HAVING */
	List *columns;    /* the Vars that the keys and the aggregates read */
	List *having;
} BkScanQuery;

/* NULL if the query has nothing of bitkit in it, or something that the scan cannot do. */
extern BkScanQuery *bk_scan_match_query(PlannerInfo *root, RelOptInfo *table, PathTarget *target,
										List *having);

#endif
