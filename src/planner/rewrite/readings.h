/* From a match to the plan of a reading, and what that costs. */
#ifndef BITKIT_PLANNER_REWRITE_READINGS_H
#define BITKIT_PLANNER_REWRITE_READINGS_H

#include "planner/rewrite/match.h"

/* Its obstacle, or NULL. It also estimates the edges, which may be one. */
extern const char *bk_why_unfit(BkMatch *match);

/* Whether an index can find the rows of a range of the column. */
extern bool bk_has_index_on(const BkTableUse *use, const Var *column);

/* The rollup must be locked. */
extern Cost bk_groups_cost(const BkDraft *draft, const BkRollup *rollup);

/* It comes after bk_why_unfit(). */
extern Cost bk_edges_cost(const BkDraft *draft);

/* `joined` are the columns of the dimensions. */
extern BkReadingPlan *bk_finish_reading(const BkDraft *draft, const BkRollup *rollup,
										const List *joined);

/* For a partner whose rows a child plan gives, with these columns. */
extern BkReadingPlan *bk_reading_of_child(const BkPartner *partner, const BkAnswer *numbering,
										  const List *columns);

/* A NULL of the type of each. */
extern List *bk_nulls_like(const List *expressions);

#endif
