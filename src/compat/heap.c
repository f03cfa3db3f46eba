/*
 * Changing the visibility bits of a heap row. The server promises no such thing, but these bits are
 * part of the on-disk format, and a generic WAL record carries them to recovery and to standbys.
 */
#include "prelude.h"

#include "access/generic_xlog.h"
#include "access/xact.h"
#include "storage/bufmgr.h"
#include "storage/procarray.h"

#include "compat/heap.h"

static HeapTupleHeader
row_on(Page page, ItemPointer row)
{
	ItemId item = PageGetItemId(page, ItemPointerGetOffsetNumber(row));

	return ItemIdIsNormal(item) ? (HeapTupleHeader) PageGetItem(page, item) : NULL;
}

static Buffer
lock_page_of(Relation table, ItemPointer row)
{
	Buffer buffer = ReadBuffer(table, ItemPointerGetBlockNumber(row));

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	return buffer;
}

static void
set_bits(Relation table, Buffer buffer, ItemPointer row, uint16 bits)
{
	GenericXLogState *change = GenericXLogStart(table);

	row_on(GenericXLogRegisterBuffer(change, buffer, 0), row)->t_infomask |= bits;
	GenericXLogFinish(change);
}

/* Whoever finds a row dead holds its page's lock, so nobody has if its inserter still runs. */
bool
bk_freeze_uncommitted_row(Relation table, ItemPointer row)
{
	Buffer buffer = lock_page_of(table, row);
	HeapTupleHeader header = row_on(BufferGetPage(buffer), row);
	bool can_freeze = header != NULL && !(header->t_infomask & HEAP_XMIN_FROZEN) &&
					  !(header->t_infomask & HEAP_HASEXTERNAL) &&
					  !HeapTupleHeaderIsSpeculative(header) && !HeapTupleHeaderIsHeapOnly(header) &&
					  !(header->t_infomask & HEAP_UPDATED) &&
					  ((header->t_infomask & HEAP_XMAX_INVALID) ||
					   HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask)) &&
					  TransactionIdIsInProgress(HeapTupleHeaderGetRawXmin(header));

	if (can_freeze)
		set_bits(table, buffer, row, HEAP_XMIN_FROZEN);
	UnlockReleaseBuffer(buffer);
	return can_freeze;
}

void
bk_announce_row(Relation table, HeapTuple row)
{
	heap_insert(table, row, GetCurrentCommandId(true), 0, NULL);

	Buffer buffer = lock_page_of(table, &row->t_self);

	set_bits(table, buffer, &row->t_self, HEAP_XMIN_INVALID);
	UnlockReleaseBuffer(buffer);
}
