/* Reading the rows of a filter table in the order of their part numbers. */
#include "prelude.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/itup.h"
#include "access/relscan.h"
#include "access/tableam.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "compat/index_scan.h"
#include "filter_table/parts/cursor.h"

/* Stepping over this many entries costs about as much as a search from the root. */
#define MAX_STEPS 128

void
bk_cursor_open(BkRowCursor *cursor, BkFilterTable *table, Snapshot snapshot)
{
	*cursor = (BkRowCursor){.table = table,
							.row = table_slot_create(table->relation, NULL),
							.scan = bk_index_beginscan(table->relation, table->index, snapshot, 2),
							.memory = CurrentMemoryContext,
							.unread_from = BK_NO_PART};
	cursor->scan->xs_want_itup = true;
}

void
bk_cursor_close(BkRowCursor *cursor)
{
	ExecDropSingleTupleTableSlot(cursor->row);
	index_endscan(cursor->scan);
}

int32
bk_cursor_peek(BkRowCursor *cursor)
{
	IndexScanDesc scan = cursor->scan;
	bool is_null;

	if (cursor->is_on_entry)
		return cursor->entry_part;

	MemoryContext caller = MemoryContextSwitchTo(cursor->memory);
	bool is_at_end = index_getnext_tid(scan, ForwardScanDirection) == NULL;

	MemoryContextSwitchTo(caller);
	cursor->is_on_entry = true;
	if (is_at_end)
		return cursor->entry_part = BK_NO_PART;
	return cursor->entry_part = DatumGetInt32(
			   index_getattr(scan->xs_itup, BK_COLUMN_PART, scan->xs_itupdesc, &is_null));
}

static bool
step_to(BkRowCursor *cursor, int32 part)
{
	for (int steps = 0; steps < MAX_STEPS; steps++)
	{
		if (bk_cursor_peek(cursor) >= part)
			return true;
		cursor->is_on_entry = false;
	}
	return false;
}

void
bk_cursor_seek(BkRowCursor *cursor, int32 part, int32 limit)
{
	ScanKeyData keys[2];

	Assert(part <= limit && limit < BK_NO_PART);
	if (part < cursor->unread_from || limit > cursor->limit || !step_to(cursor, part))
	{
		ScanKeyInit(&keys[0], BK_COLUMN_PART, BTGreaterEqualStrategyNumber, F_INT4GE,
					Int32GetDatum(part));
		ScanKeyInit(&keys[1], BK_COLUMN_PART, BTLessEqualStrategyNumber, F_INT4LE,
					Int32GetDatum(limit));
		ExecClearTuple(cursor->row);

		MemoryContext caller = MemoryContextSwitchTo(cursor->memory);

		index_rescan(cursor->scan, keys, lengthof(keys), NULL, 0);
		MemoryContextSwitchTo(caller);
		cursor->limit = limit;
		cursor->is_on_entry = false;
	}
	cursor->unread_from = part;
}

bool
bk_cursor_next(BkRowCursor *cursor, int32 last_part)
{
	Assert(last_part <= cursor->limit);
	while (bk_cursor_peek(cursor) <= last_part)
	{
		CHECK_FOR_INTERRUPTS();
		cursor->unread_from = cursor->entry_part + 1;

		bool is_visible = index_fetch_heap(cursor->scan, cursor->row);

		/* A snapshot that is not MVCC may see further versions of the row. */
		cursor->is_on_entry = cursor->scan->xs_heap_continue;
		if (is_visible)
			return true;
	}
	return false;
}

const uint8 *
bk_row_data(TupleTableSlot *row, Size *size)
{
	bool is_null;
	Datum datum = slot_getattr(row, BK_COLUMN_DATA, &is_null);

	*size = 0;
	if (is_null)
		return (const uint8 *) "";

	const bytea *data = DatumGetByteaPP(datum);

	*size = VARSIZE_ANY_EXHDR(data);
	return (const uint8 *) VARDATA_ANY(data);
}

bool
bk_row_hash(TupleTableSlot *row, uint64 *hash)
{
	Size size;
	const uint8 *data = bk_row_data(row, &size);

	if (size != sizeof(uint64))
		return false;
	*hash = bk_load64(data);
	return true;
}

TransactionId
bk_row_author(TupleTableSlot *row)
{
	return HeapTupleHeaderGetXmin(ExecFetchSlotHeapTuple(row, false, NULL)->t_data);
}

bool
bk_is_hidden_from(Snapshot snapshot, TransactionId author)
{
	return TransactionIdIsNormal(author) && XidInMVCCSnapshot(author, snapshot) &&
		   !TransactionIdIsCurrentTransactionId(author);
}
