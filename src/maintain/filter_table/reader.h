/* Probing and scanning a filter table, with the keys that this transaction has yet to write. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_READER_H
#define BITKIT_MAINTAIN_FILTER_TABLE_READER_H

#include "maintain/filter_table/cursor.h"

typedef struct BkTableReader
{
	BkFilterTable table;
	BkRowCursor cursor;
} BkTableReader;

/* Checks the caller's rights, and reads the table's shape. */
extern void bk_table_reader_open(BkTableReader *reader, Oid id);
extern void bk_table_reader_close(BkTableReader *reader);

/* Sets found[i] where hashes[i] may be present. It is quickest when the hashes are sorted. */
extern void bk_filter_table_probe(Oid id, BkKeyType key_type, const uint64 *hashes, Size count,
								  bool *found);

typedef void (*BkPartVisitor)(void *argument, uint64 first_block, const uint8 *bits, uint64 blocks);

/* Visits the parts in order, with all their keys set as bits. It may skip empty parts. */
extern void bk_table_reader_visit(BkTableReader *reader, BkPartVisitor visit, void *argument);

#endif
