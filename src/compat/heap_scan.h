/* Taking the visible tuples of a sequential scan a page at a time, which the server has no call
 * for. */
#ifndef BITKIT_COMPAT_HEAP_SCAN_H
#define BITKIT_COMPAT_HEAP_SCAN_H

#include "access/heapam.h"

/*
 * Moves to the next page, and lists its visible tuples, of which there may be none. The scan keeps
 * the page pinned in its rs_cbuf. Returns how many, or -1 at the end.
 */
extern int bk_scan_next_page(HeapScanDesc scan, HeapTupleHeader *tuples);

#endif
