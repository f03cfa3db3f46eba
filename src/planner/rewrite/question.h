/*
 * A question is a grouping step seen from one of its tables, the *main* one, with every other table
 * joined straight to that. It does not depend on any rollup.
 */
#ifndef BITKIT_PLANNER_REWRITE_QUESTION_H
#define BITKIT_PLANNER_REWRITE_QUESTION_H

#include "planner/grouping.h"
#include "roaring/core/set.h"
#include "scan/keys/equality.h"

/* The varno of the main table's columns. Those of the joins follow, in order. */
#define BK_MAIN_TABLE 1
#define BK_FIRST_JOIN 2

typedef struct BkCondition
{
	Expr *test; /* its table's columns have the varno BK_MAIN_TABLE */
	RestrictInfo *original;
} BkCondition;

/* A table, as the query filters it. */
typedef struct BkTableUse
{
	PlannerInfo *root;
	RelOptInfo *rel;
	Oid table;
	bool reads_children;
	List *conditions; /* in an order that row security allows */
} BkTableUse;

typedef struct BkJoin
{
	JoinType type;
	Expr *main_value;
	Expr *value;
	BkEquality equality;
	RelOptInfo *rel; /* NULL unless a child plan can read it */

	/* NULL unless it is one table. Then the value, as that table's own. */
	BkTableUse *use;
	Expr *use_value;

	/* An arm of INTERSECT, EXCEPT or UNION, where NULL equals NULL. */
	bool is_arm;
	BkSetOp op;
} BkJoin;

typedef struct BkQuestion
{
	const BkGrouping *grouping;
	BkTableUse *main;
	List *joins;

	/* In step with the grouping's. */
	List *keys;
	List *aggregates;
	List *ungrouped;

	Expr *set_of; /* the query counts the different values of this, made by a subquery; or NULL */
	const char *obstacle; /* why no rollup can answer; nothing else but `main` is set then */
} BkQuestion;

#define BK_NO_QUESTION                                                                             \
	"A rollup stands in for GROUP BY, DISTINCT or aggregates that read its table directly, "       \
	"without grouping sets or TABLESAMPLE. The groups must be of integers, text, uuid, times, "    \
	"booleans or enums."

/* One for each table that is wanted and could be the main one. */
extern List *bk_questions_of(const BkGrouping *grouping, bool (*is_wanted)(Oid table));

/* A copy in which the columns of one relation have another varno. */
extern Node *bk_with_varno(const void *expression, Index from, Index to);

/* Whether it reads a column of a relation with this varno, and of any other. */
extern bool bk_reads_relation(const void *expression, Index varno);
extern bool bk_reads_only(const void *expression, Index varno);

#endif
