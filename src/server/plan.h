/* Running query trees that bitkit has put together. Every hook of the server sees them. */
#ifndef BITKIT_SERVER_PLAN_H
#define BITKIT_SERVER_PLAN_H

#include "executor/execdesc.h"
#include "nodes/parsenodes.h"
#include "utils/tuplestore.h"

/* Rows that a query reads in place of a table's. They have the table's own row type. */
typedef struct BkStandIn
{
	Tuplestorestate *rows;
	TupleDesc layout;
} BkStandIn;

/* Makes an entry of the query's range table read a stand-in, and ask for no privilege. */
extern void bk_read_stand_in(Query *query, Index entry, TupleDesc layout);

/* SELECT FROM a table, which asks for no privilege. `with_children` is the opposite of ONLY. */
extern Query *bk_select_from(Oid table, bool with_children);

extern TargetEntry *bk_add_output(Query *query, Expr *value);

/* These start a query under a snapshot. `stand_in` may be NULL. */
extern QueryDesc *bk_start_plan(PlannedStmt *plan, Snapshot snapshot, const BkStandIn *stand_in);
extern QueryDesc *bk_start_query(Query *query, Snapshot snapshot, const BkStandIn *stand_in);
extern void bk_end_query(QueryDesc *running);

/* `most` is 0 for all rows. */
extern void bk_run_query(QueryDesc *running, uint64 most, DestReceiver *receiver);

/* Runs a query to its end. */
extern Tuplestorestate *bk_query_rows(Query *query, Snapshot snapshot, const BkStandIn *stand_in);

/* Takes the rows of a running query, some at a time. */
typedef struct BkRowReader BkRowReader;

extern BkRowReader *bk_row_reader(QueryDesc *running);

/* Returns how many it got. They last, with the reader's memory, until the next call. */
extern int bk_read_rows(BkRowReader *reader, int most, HeapTupleHeader **rows);
extern MemoryContext bk_row_memory(const BkRowReader *reader);

#endif
