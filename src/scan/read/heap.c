/* Reading a whole table in batches, outside any plan. */
#include "prelude.h"

#include "access/heapam.h"
#include "storage/bufmgr.h"

#include "scan/read/heap.h"

static int
list_visible(Relation table, Buffer buffer, Snapshot snapshot, HeapTupleHeader *tuples,
			 OffsetNumber *places)
{
	Page page = BufferGetPage(buffer);
	HeapTupleData row = {.t_tableOid = RelationGetRelid(table)};
	int count = 0;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);

	bool are_all_visible = PageIsAllVisible(page) && !snapshot->takenDuringRecovery;
	OffsetNumber last = PageGetMaxOffsetNumber(page);

	for (OffsetNumber place = FirstOffsetNumber; place <= last; place++)
	{
		ItemId item = PageGetItemId(page, place);

		if (!ItemIdIsNormal(item))
			continue;
		row.t_data = tuples[count] = (HeapTupleHeader) PageGetItem(page, item);
		row.t_len = ItemIdGetLength(item);
		places[count] = place;
		ItemPointerSet(&row.t_self, BufferGetBlockNumber(buffer), place);
		count += are_all_visible || HeapTupleSatisfiesVisibility(&row, snapshot, buffer);
	}
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	return count;
}

void
bk_visit_heap(Relation table, Snapshot snapshot, BkPageVisitor visit, void *argument)
{
	BlockNumber pages = RelationGetNumberOfBlocks(table);
	BufferAccessStrategy ring =
		pages > (BlockNumber) NBuffers / 4 ? GetAccessStrategy(BAS_BULKREAD) : NULL;
	HeapTupleHeader tuples[MaxHeapTuplesPerPage];
	OffsetNumber places[MaxHeapTuplesPerPage];
	BkBatch rows = {tuples, .layout = bk_table_layout(RelationGetDescr(table))};
	bool goes_on = true;

	for (BlockNumber page = 0; page < pages && goes_on; page++)
	{
		Buffer buffer = ReadBufferExtended(table, MAIN_FORKNUM, page, RBM_NORMAL, ring);

		CHECK_FOR_INTERRUPTS();
		rows.count = list_visible(table, buffer, snapshot, tuples, places);
		goes_on = rows.count == 0 || visit(&rows, page, places, argument);
		ReleaseBuffer(buffer);
	}
	pfree((void *) rows.layout);
	if (ring != NULL)
		FreeAccessStrategy(ring);
}
