/* Making batches of rows that do not lie on heap pages, such as those of an index scan or a join.
 */
#ifndef BITKIT_SCAN_READ_ROWS_H
#define BITKIT_SCAN_READ_ROWS_H

#include "executor/tuptable.h"

#include "scan/read/batch.h"

typedef struct BkRowBuffer
{
	BkBatch batch;
	TupleDesc columns;
	NullableDatum *cells;
	int room; /* for rows; it grows from one batch to the next, so that a few rows are cheap */
	char *free;
	Size free_bytes;
	Size copied_bytes;
	MemoryContext copies;
} BkRowBuffer;

extern BkRowBuffer *bk_row_buffer_create(TupleDesc columns);

/* Copies a row. Returns true when the batch is full, and must be used and emptied. */
extern bool bk_row_buffer_add(BkRowBuffer *buffer, const Datum *values, const bool *nulls);

static inline bool
bk_row_buffer_add_slot(BkRowBuffer *buffer, TupleTableSlot *row)
{
	slot_getallattrs(row);
	return bk_row_buffer_add(buffer, row->tts_values, row->tts_isnull);
}

extern void bk_row_buffer_empty(BkRowBuffer *buffer);

#endif
