/* Adding keys to the rows of a filter table. */
#ifndef BITKIT_FILTER_TABLE_WRITER_H
#define BITKIT_FILTER_TABLE_WRITER_H

#include "filter_table/parts/table.h"

typedef struct BkTableWriter BkTableWriter;

/* The table is open for writing. A writer writes each part only once. */
extern BkTableWriter *bk_writer_begin(BkFilterTable *table);
extern void bk_writer_end(BkTableWriter *writer);

/* For these two, the table has its latest shape, and no rebuild can start. The hashes are sorted.
 */
extern void bk_writer_add_bits(BkTableWriter *writer, int32 part, const uint8 *bits);
extern void bk_writer_add_hashes(BkTableWriter *writer, const uint64 *hashes, Size count);

/* Writes a loose row for each. That suits any shape, and needs no header and no primary key. */
extern void bk_writer_add_loose(BkTableWriter *writer, const uint64 *hashes, Size count);

#endif
