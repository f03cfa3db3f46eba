/*
 * The mark of an accelerated table is a statistics object on a call of bitkit_accelerated_mark().
 * Dumps and pg_upgrade keep it, and the planner simplifies the call, which loads this module.
 * Partitions get marks too, for the queries that name them.
 */
#ifndef BITKIT_PLANNER_ACCELERATED_H
#define BITKIT_PLANNER_ACCELERATED_H

#include "nodes/pathnodes.h"

typedef struct BkMark
{
	Oid object;
	Oid table;
	Oid schema;
	Oid owner;
	bool is_inherited; /* from a table that it is a partition of */
} BkMark;

/* NULL if the statistics object is not a mark. */
extern BkMark *bk_mark_in(Oid object);

/* The table must be locked. */
extern bool bk_is_accelerated(Oid table);

/* Whether the query that is being planned reads one, itself or in a subquery. */
extern bool bk_reads_accelerated_table(PlannerInfo *root);

#endif
