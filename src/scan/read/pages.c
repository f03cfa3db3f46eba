/*
 * Filling a batch with the visible tuples of a few heap pages.
 *
 * heap_getnext() does all the work for the first tuple of each page: it picks the page (also among
 * parallel workers), prunes it, checks SERIALIZABLE conflicts and lists its visible tuples. The
 * rest of that list is then taken at once, and the scan is told that it has returned them.
 */
#include "prelude.h"

#include "access/heapam.h"
#include "pgstat.h"
#include "storage/bufmgr.h"

#include "compat/scan.h"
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

static void
take_page(BkPages *pages, HeapScanDesc scan)
{
	Page page = BufferGetPage(scan->rs_cbuf);
	Relation relation = scan->rs_base.rs_rd;
	HeapTupleHeader *tuples = pages->tuples + pages->tuple_count;
	int count = (int) scan->rs_ntuples;

	Assert(scan->rs_cindex == 0 && count > 0);
	prefetch_next_buffer(page, count);
	for (int i = 0; i < count; i++)
	{
		tuples[i] = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, scan->rs_vistuples[i]));
		__builtin_prefetch(&tuples[i]->t_infomask2);
	}
	pages->tuple_count += count;
	IncrBufferRefCount(scan->rs_cbuf);
	pages->pinned[pages->pinned_count++] = scan->rs_cbuf;

	scan->rs_cindex = count - 1;
	if (relation->pgstat_info != NULL)
		bk_tuples_returned(relation) += count - 1;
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
		if (heap_getnext(scan, ForwardScanDirection) == NULL)
			return false;
		take_page(pages, (HeapScanDesc) scan);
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
