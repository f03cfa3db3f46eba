/* What a rollup holds, simplified as the planner simplifies a query, so that equal() compares them.
 */
#ifndef BITKIT_PLANNER_REWRITE_OFFER_H
#define BITKIT_PLANNER_REWRITE_OFFER_H

#include "rollup/define/rollup.h"

typedef struct BkOfferedMeasure
{
	const BkMeasure *measure;
	List *arguments; /* as bk_without_widening() leaves them; a key in place of its rb_id() */
	List *filter;    /* ANDed */
	Oid dictionary;
	bool is_numbered;
} BkOfferedMeasure;

typedef struct BkOffer
{
	const BkRollupQuery *query;
	List *keys;
	List *conditions; /* ANDed */
	List *measures;
} BkOffer;

/* The query must not expand its rows. Its functions may run. */
extern BkOffer *bk_offer_of_query(const BkRollupQuery *query);

/* The same, made once and as the rollup's owner. */
extern const BkOffer *bk_offer_of(BkRollup *rollup);

/* Each gives a reason why the rollup can answer no query of this session, or NULL. */
extern const char *bk_why_never_used(BkRollup *rollup);
extern const char *bk_why_not_live(BkRollup *rollup);

#endif
