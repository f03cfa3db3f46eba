/*
 * Changing the rows of a filter table without ever waiting for another writer. This works below
 * the executor, which would wait for a locked row, or raise a serialization failure.
 */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_ROWS_H
#define BITKIT_MAINTAIN_FILTER_TABLE_ROWS_H

#include "nodes/execnodes.h"

#include "maintain/filter_table/table.h"

typedef struct BkRowWriter
{
	BkFilterTable *table;
	TupleTableSlot *locked; /* the row of the last bk_rows_lock() that succeeded */

	/* The rest is private to rows.c. */
	EState *executor;
	ResultRelInfo target;
	TupleTableSlot *new_row;
} BkRowWriter;

/* Both make the table's snapshot see what the transaction has written so far. */
extern void bk_rows_begin(BkRowWriter *writer, BkFilterTable *table);
extern void bk_rows_end(BkRowWriter *writer);

/*
 * Whether the table's snapshot sees a row that was found under SnapshotSelf. A writer relies on no
 * other row, and changes no other, since the transaction's own probes would not see it.
 */
extern bool bk_rows_caller_sees(BkFilterTable *table, TupleTableSlot *row);

/* Both are false if another transaction has locked or changed the row. */
extern bool bk_rows_lock(BkRowWriter *writer, ItemPointer place);
extern bool bk_rows_delete(BkRowWriter *writer, ItemPointer place);

/* Inserts a row, or with `replace` updates the one that is `locked`. */
extern void bk_rows_store(BkRowWriter *writer, bool replace, int32 part, const void *data,
						  Size size);

#endif
