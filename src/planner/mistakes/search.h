/* Looking through a query or an expression for the mistakes of checks.h. */
#ifndef BITKIT_PLANNER_MISTAKES_SEARCH_H
#define BITKIT_PLANNER_MISTAKES_SEARCH_H

#include "parser/parse_node.h"

extern void bk_search_init(void);

/* The text that the user has just written. Errors point into it. */
extern void bk_check_new_query(Query *query, ParseState *source);

/* All that will be planned: views are expanded, and this looks into functions that are inlined. */
extern void bk_check_whole_query(Node *query);

/* The same for a query that the planner has begun to change. Some mistakes no longer show. */
extern void bk_check_changed_query(Query *query);

#endif
