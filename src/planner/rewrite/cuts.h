/* Whether an expression can be computed from a rollup's keys, and from one time for each group. */
#ifndef BITKIT_PLANNER_REWRITE_CUTS_H
#define BITKIT_PLANNER_REWRITE_CUTS_H

#include "nodes/primnodes.h"

/*
 * A *cut* is a part of an expression that makes steps of a time, such as date_trunc() or a
 * comparison. An expression keeps its value as long as all its cuts do.
 */
typedef struct BkCuts
{
	const List *keys;
	const List *times; /* the numbers of the columns that may have cuts */

	Var *time; /* all cuts must be of one column */
	List *cuts;
	Var *blamed; /* the column that the last failure was about */
} BkCuts;

/* Adds the cuts of an expression over the main table. It changes only `blamed` if it fails. */
extern bool bk_add_cuts(BkCuts *cuts, const void *expression);

/* The same, but it adds nothing. */
extern bool bk_follows_from_keys(BkCuts *cuts, const void *expression);

/* Whether an expression of rows that the plain plan may never compute cannot raise an error. */
extern bool bk_cannot_fail(const void *expression);

/* The place of a key that grows with a time column and is NULL only with it, or -1. */
extern int bk_bucket_key(const List *keys, const Var *time);

/* Appends what the column is at least, or at most, or both, if the condition says so. */
extern void bk_add_bounds(const Expr *condition, const Var *time, List **lower, List **upper);

#endif
