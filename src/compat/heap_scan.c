/* Taking the visible tuples of a sequential scan a page at a time. */
#include "prelude.h"

#include "access/syncscan.h"
#include "access/tableam.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"

#include "compat/heap_scan.h"
#include "compat/scan.h"

static void
count_returned(Relation table, int tuples)
{
	if (table->pgstat_info != NULL)
		bk_tuples_returned(table) += tuples;
}

#if PG_VERSION_NUM >= 170000

/*
 * heap_getnext() does all the work for the first tuple of a page, with reading ahead. The rest of
 * its list is then taken at once, and the scan is told that it has returned them.
 */
int
bk_scan_next_page(HeapScanDesc scan, HeapTupleHeader *tuples)
{
	if (heap_getnext(&scan->rs_base, ForwardScanDirection) == NULL)
		return -1;

	Page page = BufferGetPage(scan->rs_cbuf);
	int count = (int) scan->rs_ntuples;

	Assert(scan->rs_cindex == 0 && count > 0);
	for (int i = 0; i < count; i++)
		tuples[i] = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, scan->rs_vistuples[i]));
	scan->rs_cindex = count - 1;
	count_returned(scan->rs_base.rs_rd, count - 1);
	return count;
}

#else

/* These versions make a call for each tuple even of a page that is visible to all, so it is done
 * here. */

static BlockNumber
next_block(HeapScanDesc scan)
{
	ParallelBlockTableScanDesc shared = (ParallelBlockTableScanDesc) scan->rs_base.rs_parallel;
	Relation table = scan->rs_base.rs_rd;
	bool is_first = !scan->rs_inited;

	scan->rs_inited = true;
	if (scan->rs_nblocks == 0)
		return InvalidBlockNumber;
	if (shared != NULL && is_first)
		table_block_parallelscan_startblock_init(table, scan->rs_parallelworkerdata, shared);
	if (shared != NULL)
		return table_block_parallelscan_nextpage(table, scan->rs_parallelworkerdata, shared);
	if (is_first)
		return scan->rs_startblock;

	BlockNumber block = (scan->rs_cblock + 1) % scan->rs_nblocks;

	if (scan->rs_base.rs_flags & SO_ALLOW_SYNC)
		ss_report_location(table, block);
	return block != scan->rs_startblock ? block : InvalidBlockNumber;
}

static int
list_visible(HeapScanDesc scan, HeapTupleHeader *tuples)
{
	Relation table = scan->rs_base.rs_rd;
	Snapshot snapshot = scan->rs_base.rs_snapshot;
	Page page = BufferGetPage(scan->rs_cbuf);
	bool is_all_visible = PageIsAllVisible(page) && !snapshot->takenDuringRecovery;
	bool is_serializable = CheckForSerializableConflictOutNeeded(table, snapshot);
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	int count = 0;

	TestForOldSnapshot(snapshot, table, page);
	for (OffsetNumber place = FirstOffsetNumber; place <= last; place++)
	{
		ItemId item = PageGetItemId(page, place);

		if (!ItemIdIsNormal(item))
			continue;
		tuples[count] = (HeapTupleHeader) PageGetItem(page, item);
		if (is_all_visible && !is_serializable)
		{
			count++;
			continue;
		}

		HeapTupleData row = {ItemIdGetLength(item), .t_tableOid = RelationGetRelid(table),
							 tuples[count]};

		ItemPointerSet(&row.t_self, scan->rs_cblock, place);

		bool is_visible =
			is_all_visible || HeapTupleSatisfiesVisibility(&row, snapshot, scan->rs_cbuf);

		if (is_serializable)
			HeapCheckForSerializableConflictOut(is_visible, table, &row, scan->rs_cbuf, snapshot);
		count += is_visible;
	}
	return count;
}

int
bk_scan_next_page(HeapScanDesc scan, HeapTupleHeader *tuples)
{
	Relation table = scan->rs_base.rs_rd;

	if (BufferIsValid(scan->rs_cbuf))
		ReleaseBuffer(scan->rs_cbuf);
	scan->rs_cbuf = InvalidBuffer;
	CHECK_FOR_INTERRUPTS();
	if ((scan->rs_cblock = next_block(scan)) == InvalidBlockNumber)
		return -1;
	scan->rs_cbuf =
		ReadBufferExtended(table, MAIN_FORKNUM, scan->rs_cblock, RBM_NORMAL, scan->rs_strategy);
	heap_page_prune_opt(table, scan->rs_cbuf);
	LockBuffer(scan->rs_cbuf, BUFFER_LOCK_SHARE);

	int count = list_visible(scan, tuples);

	LockBuffer(scan->rs_cbuf, BUFFER_LOCK_UNLOCK);
	count_returned(table, count);
	return count;
}

#endif
