/*
 * Filters that choose whole pages by their number: ctid >= '(n,0)' and ctid < '(n,0)'. The scan
 * reads only those pages. The first fill of a rollup divides a large table in this way.
 */
#ifndef BITKIT_SCAN_READ_PAGE_RANGE_H
#define BITKIT_SCAN_READ_PAGE_RANGE_H

#include "access/tableam.h"

typedef struct BkPageRange
{
	BlockNumber first;
	BlockNumber end; /* after the last */
} BkPageRange;

/* Sets the range that `filters` allow, and returns those that are not bounds of it. */
extern List *bk_page_range_extract(const List *filters, BkPageRange *range);

/* How many pages of a table are in the range. */
extern BlockNumber bk_page_range_size(BkPageRange range, BlockNumber table_pages);

static inline bool
bk_page_range_is_whole(BkPageRange range)
{
	return range.first == 0 && range.end == InvalidBlockNumber;
}

/* For a scan that has not started, and is neither parallel nor synchronized with others. */
extern void bk_page_range_apply(BkPageRange range, TableScanDesc scan);

#endif
