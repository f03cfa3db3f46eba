/*
 * Reading the rows of a filter table in the order of their part numbers.
 *
 * A cursor goes to a nearby part by stepping over index entries, without reading their rows, and
 * to any other from the root of the index. So one key and a large sorted batch both read cheaply.
 */
#ifndef BITKIT_FILTER_TABLE_PARTS_CURSOR_H
#define BITKIT_FILTER_TABLE_PARTS_CURSOR_H

#include "access/genam.h"
#include "executor/tuptable.h"

#include "filter_table/parts/layout.h"
#include "filter_table/parts/table.h"

/* What bk_cursor_peek() returns past the last entry: a number that no part has. */
#define BK_NO_PART PG_INT32_MAX

typedef struct BkRowCursor
{
	BkFilterTable *table;
	TupleTableSlot *row; /* the one that was found last */

	/* The rest is private to cursor.c. */
	IndexScanDesc scan;
	MemoryContext memory; /* the scan allocates as it goes, and its callers reset their contexts */
	int32 unread_from;    /* no entry of this part or a later one has been passed */
	int32 limit;
	int32 entry_part;
	bool is_on_entry;
} BkRowCursor;

/* Writers use a snapshot that is not MVCC. It shows the latest rows, and takes no predicate locks.
 */
extern void bk_cursor_open(BkRowCursor *cursor, BkFilterTable *table, Snapshot snapshot);
extern void bk_cursor_close(BkRowCursor *cursor);

/* Goes to the start of a part. `limit` is the last part that the caller expects to want. */
extern void bk_cursor_seek(BkRowCursor *cursor, int32 part, int32 limit);

/* The part of the next index entry, whose row may prove not to be visible. */
extern int32 bk_cursor_peek(BkRowCursor *cursor);

/* Finds the next visible row, unless it lies beyond `last_part`. */
extern bool bk_cursor_next(BkRowCursor *cursor, int32 last_part);

/* The data of a row, which has no alignment. SQL NULL reads as no bytes. */
extern const uint8 *bk_row_data(TupleTableSlot *row, Size *size);

/* Gets the hash in a loose row. False if the row is damaged. */
extern bool bk_row_hash(TupleTableSlot *row, uint64 *hash);

/* The transaction that wrote it. */
extern TransactionId bk_row_author(TupleTableSlot *row);
extern bool bk_is_hidden_from(Snapshot snapshot, TransactionId author);

#endif
