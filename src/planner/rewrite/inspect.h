/* Watching the planner at work on one query, for bitkit_explain() and bitkit_rollup_for(). */
#ifndef BITKIT_PLANNER_REWRITE_INSPECT_H
#define BITKIT_PLANNER_REWRITE_INSPECT_H

#include "nodes/plannodes.h"

#include "planner/rewrite/question.h"

typedef struct BkInspection
{
	bool takes_any_table; /* accelerated or not, and with or without a rollup */
	PlannedStmt *plan;
	List *questions;
	List *passed_over; /* the OIDs of rollups, in step with... */
	List *reasons;
} BkInspection;

/* Plans a SELECT, which may have parameters. Raises 42501 if the user could not run it. */
extern BkInspection *bk_inspect(const char *text, bool takes_any_table);

/* NULL unless this is part of the query that is being inspected. */
extern BkInspection *bk_inspection_of(const PlannerInfo *root);

/* A later reason replaces an earlier one. */
extern void bk_note_reason(const PlannerInfo *root, Oid rollup, const char *reason);

#endif
