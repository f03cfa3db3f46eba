/*
 * What the planner tells the node that answers a query from rollups. planner/README.md has an
 * example. Its expressions read their columns through the placeholders of scan/node/columns.h.
 */
#ifndef BITKIT_ROLLUP_ANSWER_PLAN_H
#define BITKIT_ROLLUP_ANSWER_PLAN_H

#include "nodes/plannodes.h"

#include "roaring/core/set.h"
#include "scan/keys/equality.h"

typedef enum BkAnswerKind
{
	BK_ANSWER_COUNT,
	BK_ANSWER_SUM,
	BK_ANSWER_AVERAGE,
	BK_ANSWER_SLICES,   /* a bsi */
	BK_ANSWER_OF_KEYS,  /* repeated rows do not change it, so the scan's reducer can take groups */
	BK_ANSWER_DISTINCT, /* this and the rest come from a set of ids */
	BK_ANSWER_SET_SIZE, /* counts NULL as one more id */
	BK_ANSWER_BITMAP
} BkAnswerKind;

/* One aggregate of the query. */
typedef struct BkAnswer
{
	BkAnswerKind kind;
	Expr *call; /* NULL if it is only a step to another; no Aggref for an ungrouped column */
	BkWidth width;
	Oid dictionary;        /* whose numbers its ids are, or InvalidOid */
	bool names_dictionary; /* the query does, and so needs rights on it */
} BkAnswer;

/* An answer adds up its terms. Each branch of a CASE gives one. */
typedef struct BkTerm
{
	int answer;
	int measure; /* of the rollup; or -1 if the term's value follows from the keys */
	bool is_numeric;
} BkTerm;

/* The same work is written twice: for a group of the rollup, and for a row of the table. */
typedef struct BkRowWork
{
	List *columns; /* a NULL of each one's type; those of the dimensions come after these */
	List *conditions;
	List *join_values; /* one for each dimension */
	List *keys;
	List *terms; /* for each, its filter or NULL and then its arguments */
} BkRowWork;

/* How the query depends on a time that the rollup has only in buckets. */
typedef struct BkTimePlan
{
	int column; /* among the rollup's times, or -1 */
	Oid type;
	List *cuts;            /* a group is whole if each has one value throughout its times */
	List *safe_conditions; /* on keys; they can neither fail nor leak */
	List *lower_bounds;
	List *upper_bounds;
	int bucket_key; /* a key that grows with the time and is NULL only with it, or -1 */
	Expr *bucket;
} BkTimePlan;

/* One table of the query. The columns of a group are the rollup's keys and then the time. */
typedef struct BkReadingPlan
{
	Oid rollup; /* InvalidOid if a child plan gives the rows */
	uint32 stamp;
	bool reads_children;
	bool skips_null;  /* the query leaves out the rows that have no id */
	List *equalities; /* of its keys */
	List *answers;
	List *terms;
	BkRowWork groups;
	BkRowWork rows;
	List *column_numbers; /* in the table, of the columns of a row */
	List *key_shapes;     /* see bk_find_key_conditions() */
	List *key_values;
	BkTimePlan time;

	/* For a partner: how its one set of ids changes those of the main table. */
	BkSetOp op;
	bool matches_null;
	bool keeps_unmatched; /* a left join */
} BkReadingPlan;

/* A table that is joined by a key. */
typedef struct BkDimensionPlan
{
	JoinType type;
	BkEquality equality;
	Expr *value;
} BkDimensionPlan;

/*
 * The child plans are those of the dimensions, and then of the partners that have no rollup. The
 * columns of the target are the main keys, the partner's keys, the listed id if any, and the
 * answers.
 */
typedef struct BkAnswerPlan
{
	BkReadingPlan *main;
	List *dimensions;
	List *partners; /* tables that are joined by the counted id; at most one has keys */
	int witness;    /* the answer that has all ids of a group, which exists only with one; or -1 */
	Expr *listed;   /* a NULL of the id's type, if each id makes a row of its own */
	List *having;
	List *target;
} BkAnswerPlan;

static inline bool
bk_answers_from_ids(BkAnswerKind kind)
{
	return kind >= BK_ANSWER_DISTINCT;
}

static inline BkAnswer *
bk_answer_of(const BkReadingPlan *plan, int answer)
{
	return list_nth(plan->answers, answer);
}

/* A plan node may hold only nodes, and the planner must see the expressions among them. */
extern void bk_pack_answer_plan(BkAnswerPlan *plan, List **numbers, List **expressions);

/* The placeholders become Vars. */
extern BkAnswerPlan *bk_unpack_answer_plan(const CustomScan *node);

#endif
