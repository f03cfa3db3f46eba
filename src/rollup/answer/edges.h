/* Reading the rows of the edges. The query is planned only once their times are known. */
#ifndef BITKIT_ROLLUP_ANSWER_EDGES_H
#define BITKIT_ROLLUP_ANSWER_EDGES_H

#include "rollup/answer/plan.h"
#include "rollup/define/query.h"
#include "scan/read/batch.h"
#include "scan/time/spans.h"

/*
 * The plan asks for no privilege and applies no policy: the query that it serves has done the
 * first, and has the second among its conditions. `conditions` are the BkKeyConditions of the plan.
 */
extern PlannedStmt *bk_plan_edges(const BkReadingPlan *plan, const BkRollupQuery *query,
								  const BkSpan *edges, int count, const List *conditions);

/* The sink returns false to stop. The rows are arrays, as in scan/read/rows.h. */
extern void bk_read_edges(PlannedStmt *plan, Snapshot snapshot, bool (*sink)(BkBatch, void *),
						  void *argument);

#endif
