/* Finding a query's aggregates among a rollup's measures and keys. */
#ifndef BITKIT_PLANNER_REWRITE_TERMS_H
#define BITKIT_PLANNER_REWRITE_TERMS_H

#include "planner/rewrite/cuts.h"
#include "planner/rewrite/offer.h"
#include "planner/rewrite/question.h"
#include "rollup/answer/plan.h"

/* An aggregate, or one branch of a CASE in it. */
typedef struct BkWant
{
	BkAnswerKind kind;
	Aggref *call; /* or NULL */
	List *arguments;
	List *filter;   /* ANDed */
	Oid dictionary; /* if the query names one with rb_id() */
	BkWidth width;  /* of a bitmap or a bsi */
} BkWant;

/* Returns false if no rollup that follows deletes could hold it. */
extern bool bk_want_of(Aggref *written, BkWant *want);

static inline BkWant
bk_want_of_ids(BkAnswerKind kind, Expr *id)
{
	return (BkWant){kind, .arguments = list_make1(id)};
}

/* If its one argument is a CASE, a BkWant for each branch that is not NULL; or else NIL. */
extern List *bk_branches_of(const BkWant *want);

/* A reading while it is planned. Its expressions still have Vars. */
typedef struct BkDraft
{
	BkReadingPlan *plan;
	const BkOffer *offer;
	const BkTableUse *use;
	BkCuts cuts;
	double edge_share; /* of the selected rows, those that must come from the table */

	/* If `numbering` is set, the ids must be numbered as its are. */
	const BkAnswer *numbering;
} BkDraft;

/* Adds an answer and its terms, or returns false. */
extern bool bk_add_answer(BkDraft *draft, BkWant want, Expr *call);

/* The same for what needs only the values of keys: an Aggref, or an ungrouped column. */
extern bool bk_add_answer_of_keys(BkDraft *draft, Expr *output);

/* Two ids are the same if these are equal(). A cast that changes what is equal stays. */
extern Expr *bk_bare_id(Expr *id);

/* The value that a dictionary has for a counted one. */
extern Expr *bk_as_key(Expr *id);

#endif
