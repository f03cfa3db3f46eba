/* The keys, the time and the measures that a rollup needs to serve some questions. */
#ifndef BITKIT_PLANNER_ADVICE_NEEDS_H
#define BITKIT_PLANNER_ADVICE_NEEDS_H

#include "planner/rewrite/question.h"

typedef struct BkColumn
{
	const char *sql;
	const char *name;
	Expr *value;        /* of a key, or the argument of a measure */
	bool is_searched;   /* a key that a condition compares with a value */
	bool holds_ids;     /* a measure */
	bool needs_numbers; /* in a dictionary of its own */
} BkColumn;

typedef struct BkNeeds
{
	const BkTableUse *use; /* any one of the table */
	List *keys;
	List *measures;
	Var *time; /* a timestamp, or NULL */
	List *cuts;
	List *lower_bounds;
	List *upper_bounds;
} BkNeeds;

/* All the questions have the same main table. */
extern BkNeeds *bk_needs_of(const List *questions);

extern char *bk_sql_of(const BkNeeds *needs, const void *expression);

#endif
