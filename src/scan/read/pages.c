/* Filling a batch with the visible tuples of a few heap pages. */
#include "prelude.h"

#include "access/heapam.h"
#include "storage/bufmgr.h"

#include "compat/heap_scan.h"
#include "scan/read/pages.h"

#define CACHE_LINE 64

/*
 * The visibility pass would wait for the next page's line pointers. A table that was read or
 * written in order lies in neighbouring buffers, and a wrong guess costs little.
 */
static void
prefetch_next_buffer(Page page, int tuple_count)
{
	Size header_size = SizeOfPageHeaderData + tuple_count * sizeof(ItemIdData);

	for (Size offset = 0; offset < header_size; offset += CACHE_LINE)
		__builtin_prefetch((const char *) page + BLCKSZ + offset);
}

/*
 * The server reads a table through a small ring of buffers once it is larger than a quarter of
 * them. Reading a page anew takes longer than all else that the batch scan does with it, so it lets
 * a table of up to half stay cached.
 */
TableScanDesc
bk_pages_begin_scan(Relation table, Snapshot snapshot, ParallelTableScanDesc shared)
{
	uint32 flags = SO_TYPE_SEQSCAN | SO_ALLOW_SYNC | SO_ALLOW_PAGEMODE;

	if (RelationGetNumberOfBlocks(table) > (BlockNumber) NBuffers / 2)
		flags |= SO_ALLOW_STRAT;
	return table->rd_tableam->scan_begin(table, snapshot, 0, NULL, shared, flags);
}

static void
keep_page(BkPages *pages, Buffer buffer, int count)
{
	prefetch_next_buffer(BufferGetPage(buffer), count);
	for (int i = 0; i < count; i++)
		__builtin_prefetch(&pages->tuples[pages->tuple_count + i]->t_infomask2);
	pages->tuple_count += count;
	IncrBufferRefCount(buffer);
	pages->pinned[pages->pinned_count++] = buffer;
}

bool
bk_pages_read(BkPages *pages, TableScanDesc scan)
{
	if (!(scan->rs_flags & SO_ALLOW_PAGEMODE))
		elog(ERROR, "a batch scan needs an MVCC snapshot");

	bk_pages_release(pages);
	while (pages->pinned_count < BK_BATCH_PAGES &&
		   pages->tuple_count + MaxHeapTuplesPerPage <= BK_BATCH_ROWS)
	{
		int count = bk_scan_next_page((HeapScanDesc) scan, pages->tuples + pages->tuple_count);

		if (count < 0)
			return false;
		if (count > 0)
			keep_page(pages, ((HeapScanDesc) scan)->rs_cbuf, count);
	}
	return true;
}

void
bk_pages_release(BkPages *pages)
{
	while (pages->pinned_count > 0)
		ReleaseBuffer(pages->pinned[--pages->pinned_count]);
	pages->tuple_count = 0;
}
