/* Whether a rollup can answer a question, and how. */
#ifndef BITKIT_PLANNER_REWRITE_MATCH_H
#define BITKIT_PLANNER_REWRITE_MATCH_H

#include "planner/rewrite/terms.h"

/* A table that is joined by the counted id. */
typedef struct BkPartner
{
	const BkJoin *join;
	Index varno;
	List *keys; /* of the question, as it writes them */
	List *equalities;
} BkPartner;

typedef struct BkMatch
{
	const char *obstacle; /* why it cannot; the rest is unfinished then */
	BkDraft main;
	List *dimensions; /* places among the question's joins */
	List *partners;
	int witness; /* see BkAnswerPlan */
	Expr *listed;

	/* The grouping's own expression for each column that the plan's target reads, or NULL. */
	List *outputs;
} BkMatch;

extern BkMatch *bk_match(const BkQuestion *question, const BkOffer *offer);

/* The same for a partner's table. Its ids must be numbered as those of `numbering` are. */
extern BkMatch *bk_match_partner(const BkPartner *partner, const BkAnswer *numbering,
								 const BkOffer *offer);

/* The id that every aggregate counts, or NULL. */
extern Expr *bk_counted_id(const List *aggregates);

/* The question's aggregates or keys, with the main table's value for that of an inner join. */
extern List *bk_with_main_values(const BkQuestion *question, const List *expressions);

#endif
