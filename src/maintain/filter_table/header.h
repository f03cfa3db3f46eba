/* The header rows of a filter table, which hold its shape. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_HEADER_H
#define BITKIT_MAINTAIN_FILTER_TABLE_HEADER_H

#include "maintain/filter_table/cursor.h"

/* Sets the table's `shape` to the one that a cursor under its snapshot sees, or raises an error. */
extern void bk_header_read(BkRowCursor *cursor);

/*
 * Sets `shape` to the one in force, which a writer's lock holds steady. Returns NULL, or a sentence
 * on why the table has none.
 */
extern const char *bk_header_read_latest(BkFilterTable *table);

/* Whether the table's snapshot places keys as its `shape` does. A rebuild may have come between. */
extern bool bk_header_matches_snapshot(BkFilterTable *table);

extern void bk_refuse_old_snapshot(const BkFilterTable *table);

/* Stores the table's `shape` as its header. */
extern void bk_header_write(BkFilterTable *table);

/*
 * Does bk_header_read_latest(), and checks that the table takes keys of this type. A table that has
 * had no key records the type, and a header that version 1.0 wrote is brought up to date.
 */
extern const char *bk_header_prepare_for_keys(BkFilterTable *table, BkKeyType key_type);

#endif
