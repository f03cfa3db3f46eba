/*
 * The queries that compute parts. Each row of theirs is a group's keys, its number of rows, and
 * then the totals of each measure. Plan and run them as the rollup's owner.
 */
#ifndef BITKIT_MAINTAIN_ROLLUP_PLANS_H
#define BITKIT_MAINTAIN_ROLLUP_PLANS_H

#include "storage/block.h"

#include "maintain/rollup/executor.h"
#include "maintain/rollup/rollup.h"

/* Over rows that have the query's row layout. */
extern void bk_aggregate_batch(BkRollup *rollup, Tuplestorestate *rows, BkGroupHandler handler,
							   void *argument);

/* Over a table's pages from `first` up to `end`, under the active snapshot. */
extern void bk_aggregate_pages(BkRollup *rollup, Oid table, BlockNumber first, BlockNumber end,
							   BkGroupHandler handler, void *argument);

/* Over the parts of one group. The keys of the result are NULL. */
extern void bk_aggregate_parts(BkRollup *rollup, Tuplestorestate *parts, BkGroupHandler handler,
							   void *argument);

#endif
