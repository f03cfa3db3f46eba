/* A query's GROUP BY or DISTINCT step, in the one form from which bitkit's paths are made. */
#ifndef BITKIT_PLANNER_GROUPING_H
#define BITKIT_PLANNER_GROUPING_H

#include "nodes/pathnodes.h"

typedef struct BkGrouping
{
	PlannerInfo *root;
	RelOptInfo *input;
	RelOptInfo *output;
	PathTarget *target;
	List *having;
	bool is_accelerated; /* it reads an accelerated table */

	List *keys;
	List *operators;  /* the OID of each key's equality operator */
	List *equalities; /* each key's BkEquality */
	List *aggregates; /* each different Aggref */
	List *ungrouped; /* columns that the target reads outside both; any row of a group may give them
					  */
} BkGrouping;

/* While this is set, every table counts as accelerated. */
extern bool bk_takes_any_table;

/* NULL if no path of bitkit's could do this step. */
extern BkGrouping *bk_grouping_at(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
								  RelOptInfo *output, const GroupPathExtraData *extra);

/* The keys, the aggregates and the ungrouped columns, in that order. */
extern List *bk_grouping_outputs(const BkGrouping *grouping);

extern double bk_estimate_groups(const BkGrouping *grouping, double rows);

/* Gives the path its rows and target, and adds what HAVING and the target cost. */
extern void bk_finish_grouping_path(const BkGrouping *grouping, Path *path, double groups);

/* The cheapest of the output's paths so far. */
extern Path *bk_cheapest_path(const RelOptInfo *rel);

/* Sorts the groups if the server's best plan has them in order, as applications come to rely on. */
extern Path *bk_in_server_order(const BkGrouping *grouping, Path *path);

#endif
