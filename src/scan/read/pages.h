/* Filling a batch with the visible tuples of a few heap pages. */
#ifndef BITKIT_SCAN_READ_PAGES_H
#define BITKIT_SCAN_READ_PAGES_H

#include "access/tableam.h"

#include "scan/read/batch.h"

/* Few, because a large scan recycles a ring of only 32 buffers. */
#define BK_BATCH_PAGES 8

typedef struct BkPages
{
	Buffer pinned[BK_BATCH_PAGES];
	int pinned_count;
	HeapTupleHeader tuples[BK_BATCH_ROWS];
	int tuple_count;
} BkPages;

/* `shared` is NULL unless the scan is parallel. */
extern TableScanDesc bk_pages_begin_scan(Relation table, Snapshot snapshot,
										 ParallelTableScanDesc shared);

/* Replaces the pages by the next ones. Returns false if the scan has ended, with or without rows.
 */
extern bool bk_pages_read(BkPages *pages, TableScanDesc scan);

extern void bk_pages_release(BkPages *pages);

#endif
