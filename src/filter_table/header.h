/* The header rows of a filter table, which hold its shape. */
#ifndef BITKIT_FILTER_TABLE_HEADER_H
#define BITKIT_FILTER_TABLE_HEADER_H

#include "filter_table/parts/cursor.h"

/*
 * Sets the table's `shape` to the one that a cursor sees, and `author` to a transaction that wrote
 * it. Returns NULL, or a sentence on why there is none.
 */
extern const char *bk_header_read(BkRowCursor *cursor, TransactionId *author);

/* The same for the shape that is in force. */
extern const char *bk_header_read_latest(BkFilterTable *table);

/* Stores the table's `shape` as its header. */
extern void bk_header_write(BkFilterTable *table);

/*
 * Does bk_header_read_latest(), and checks that the table takes keys of this type. A table that has
 * had no key records the type.
 */
extern const char *bk_header_prepare_for_keys(BkFilterTable *table, BkKeyType key_type);

#endif
