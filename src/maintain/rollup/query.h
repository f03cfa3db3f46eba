/* A rollup's query, taken apart, and the layout of parts that follows from it. */
#ifndef BITKIT_MAINTAIN_ROLLUP_QUERY_H
#define BITKIT_MAINTAIN_ROLLUP_QUERY_H

#include "access/tupdesc.h"
#include "nodes/parsenodes.h"

#include "maintain/rollup/measure.h"

/* A trigger passes a row's old and new columns to one function. */
#define BK_ROLLUP_MAX_COLUMNS ((FUNC_MAX_ARGS - 2) / 2)

typedef struct BkRollupQuery
{
	Query *tree;
	Index source_index; /* in its range table */
	List *columns;      /* the numbers of the source's columns that it reads */
	List *keys;         /* TargetEntries: every output that is not an aggregate, then hidden keys */
	List *measures;
	List *dictionaries;
	int key_count;
	TupleDesc row_layout; /* those columns alone */

	/* The keys, the partition, the number of rows, and then the columns of each measure. */
	TupleDesc part_layout;
} BkRollupQuery;

#define bk_partition_column(query) ((query)->key_count)
#define bk_rows_column(query) ((query)->key_count + 1)

/* Raises 0A000 for a query that cannot be maintained, except that it does not check volatility. */
extern BkRollupQuery *bk_rollup_query(const Query *analyzed, BkOnDelete mode);

/* The SQL of a measure's kind, with its columns in the place of $1 and on. */
extern char *bk_sql_over_parts(const BkRollupQuery *query, const BkMeasure *measure,
							   const char *template);

static inline const char *
bk_part_column_name(const BkRollupQuery *query, int column)
{
	return NameStr(TupleDescAttr(query->part_layout, column)->attname);
}

#endif
