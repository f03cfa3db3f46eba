/* Calls that PostgreSQL accepts, but that would give a wrong answer. Each check raises an error. */
#ifndef BITKIT_PLANNER_MISTAKES_CHECKS_H
#define BITKIT_PLANNER_MISTAKES_CHECKS_H

#include "parser/parse_node.h"

/* A call of a function, an operator or an aggregate that is not built into PostgreSQL. */
typedef struct BkCall
{
	Node *node;
	Oid function;
	List *arguments;
	ParseState *source; /* for an error's position, or NULL */
} BkCall;

/* counts.c */

/* Whether the expression is `set - member`. */
extern bool bk_is_member_removal(const Node *node);

/* `#a - x`, and the count of `a & b` for Bloom filters. */
extern void bk_check_count(const BkCall *call);

/* keys.c */

/* Keys that can be equal without having the same bytes, and ids that are not numbers. */
extern void bk_check_keys(const BkCall *call);

#endif
