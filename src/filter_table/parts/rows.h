/*
 * Changing the rows of a filter table without ever waiting for another writer. This works below
 * the executor, which would wait for a locked row, or raise a serialization failure.
 */
#ifndef BITKIT_FILTER_TABLE_PARTS_ROWS_H
#define BITKIT_FILTER_TABLE_PARTS_ROWS_H

#include "nodes/execnodes.h"

#include "filter_table/parts/table.h"
#include "server/role.h"

typedef struct BkRowWriter
{
	BkFilterTable *table;
	TupleTableSlot *locked; /* the row of the last bk_rows_lock() that succeeded */

	/* The rest is private to rows.c. */
	BkRoleSwitch role;
	EState *executor;
	ResultRelInfo target;
	TupleTableSlot *new_row;
	List *defaults; /* of the columns that the owner has added */
} BkRowWriter;

/* In between, the table's owner is the current user: its constraints and indexes can run any code.
 */
extern void bk_rows_begin(BkRowWriter *writer, BkFilterTable *table);
extern void bk_rows_end(BkRowWriter *writer);

/* Both are false if another transaction has locked or changed the row. */
extern bool bk_rows_lock(BkRowWriter *writer, ItemPointer place);
extern bool bk_rows_delete(BkRowWriter *writer, ItemPointer place);

/* Inserts a row, or with `replace` updates the one that is `locked`. */
extern void bk_rows_store(BkRowWriter *writer, bool replace, int32 part, const void *data,
						  Size size);

#endif
