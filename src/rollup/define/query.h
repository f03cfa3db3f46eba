/* A rollup's query, taken apart, and the layout of parts that follows from it. */
#ifndef BITKIT_ROLLUP_DEFINE_QUERY_H
#define BITKIT_ROLLUP_DEFINE_QUERY_H

#include "access/tupdesc.h"
#include "nodes/parsenodes.h"

#include "rollup/measure/measure.h"

typedef enum BkRollupMode
{
	BK_FOLLOWS_ALL,
	BK_KEEPS_DROPPED, /* it follows UPDATE and DELETE, and outlives partitions */
	BK_KEEPS_DELETED
} BkRollupMode;

/* A value that measures take from each row. */
typedef struct BkInput
{
	Expr *value;
	int16 length;
	bool by_value;
	bool is_numbered; /* `value` is a key, and the measures get its number */
	bool is_private;  /* and the query does not name the dictionary */
	Oid dictionary;
} BkInput;

/* A time column that a key is computed from. Each part has its least and its greatest value. */
typedef struct BkTimeColumn
{
	AttrNumber number;
	int input;
	int first_column;
} BkTimeColumn;

typedef struct BkRollupQuery
{
	Query *tree;
	Index source_index; /* in its range table */
	Oid source;
	BkRollupMode mode;
	bool expands;  /* one row of the table may stand for several, through unnest() */
	List *columns; /* the numbers of the source's columns that it reads */
	List *keys;    /* TargetEntries: every output that is not an aggregate, then hidden keys */
	List *measures;
	List *inputs;
	List *times;
	List *dictionaries; /* those that it names */
	int key_count;

	/* The keys, the columns below, and then those of each measure and each time column. */
	TupleDesc part_layout;
} BkRollupQuery;

/* Counted from the end of the keys. Only a rollup with history has the last two. */
typedef enum BkPartColumn
{
	BK_PART_LEAF,
	BK_PART_ROWS,
	BK_PART_CHECKSUM, /* of the rows that the leaf still has */
	BK_PART_DELETED,  /* how many of its rows the leaf no longer has */
	BK_PART_MISSING   /* a bit for each measure that is younger than the part */
} BkPartColumn;

/* Labels of parts that belong to no leaf. */
#define BK_HISTORY_LABEL 0
#define BK_ANCHOR_LABEL 1 /* of one empty part, which shows that the parts have not been lost */

/* Raises 0A000 for a query that cannot be maintained. It runs no function, and checks no
 * volatility. */
extern BkRollupQuery *bk_rollup_query(const Query *analyzed, BkRollupMode mode);

/* The expression that is numbered, if this one is a call of rb_id() or a cast of one; else NULL. */
extern Expr *bk_numbered_key(Expr *value, Oid *dictionary);

extern Expr *bk_without_widening(Expr *value);

static inline int64
bk_part_number(const BkRollupQuery *query, BkPart part, BkPartColumn column)
{
	int at = query->key_count + (int) column;

	return part.nulls[at] ? 0 : DatumGetInt64(part.values[at]);
}

static inline void
bk_set_part_number(const BkRollupQuery *query, BkPart part, BkPartColumn column, int64 number)
{
	part.values[query->key_count + column] = Int64GetDatum(number);
	part.nulls[query->key_count + column] = column == BK_PART_DELETED && number == 0;
}

/* Whether count(DISTINCT) keeps values of this base type as they are, with no dictionary. */
extern bool bk_is_own_number(Oid type);

static inline Expr *
bk_key_expression(const BkRollupQuery *query, int key)
{
	return list_nth_node(TargetEntry, query->keys, key)->expr;
}

static inline BkInput *
bk_input(const BkRollupQuery *query, int input)
{
	return list_nth(query->inputs, input);
}

/* False if it says ONLY. */
static inline bool
bk_reads_children(const BkRollupQuery *query)
{
	return list_nth_node(RangeTblEntry, query->tree->rtable, (int) query->source_index - 1)->inh;
}

/* Whether a measure's ids are the numbers of this dictionary. */
static inline bool
bk_holds_numbers(const BkRollupQuery *query, const BkMeasure *measure, Oid dictionary)
{
	return measure->ids != BK_IDS_NONE &&
		   bk_input(query, measure->inputs[0])->dictionary == dictionary;
}

#endif
