/* Adding keys to the rows of a filter table. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_WRITER_H
#define BITKIT_MAINTAIN_FILTER_TABLE_WRITER_H

#include "maintain/filter_table/table.h"

typedef struct BkTableWriter BkTableWriter;

/* The table is open for writing. A writer writes each part only once. */
extern BkTableWriter *bk_writer_begin(BkFilterTable *table);
extern void bk_writer_end(BkTableWriter *writer);

/* For these two, the table must have its latest shape. The hashes are sorted. */
extern void bk_writer_add_bits(BkTableWriter *writer, int32 part, const uint8 *bits);
extern void bk_writer_add_hashes(BkTableWriter *writer, const uint64 *hashes, Size count);

/* Writes only loose rows, which suit any shape. The table needs no header and no primary key. */
extern void bk_writer_add_loose(BkTableWriter *writer, const uint64 *hashes, Size count);

#endif
