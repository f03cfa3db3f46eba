/* Writing the rows of a filter table, without ever waiting for another writer. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_WRITER_H
#define BITKIT_MAINTAIN_FILTER_TABLE_WRITER_H

#include "maintain/filter_table/table.h"

typedef struct BkTableWriter BkTableWriter;

/* The table is open for writing and has its latest shape. A writer writes each part only once. */
extern BkTableWriter *bk_writer_begin(BkFilterTable *table);
extern void bk_writer_end(BkTableWriter *writer);

extern void bk_writer_add_bits(BkTableWriter *writer, int32 part, const uint8 *bits);

/* The hashes are sorted. */
extern void bk_writer_add_hashes(BkTableWriter *writer, const uint64 *hashes, Size count);

/* Stores the table's `shape` as its header. */
extern void bk_write_header(BkFilterTable *table);

/*
 * Reads the latest header, and checks that the table takes keys of this type; an empty one records
 * it. False if the caller's snapshot is from before that header.
 */
extern bool bk_prepare_for_keys(BkFilterTable *table, BkKeyType key_type);

/* Raises an error where the transaction may not write to the table. */
extern void bk_check_writable(Oid table);

#endif
