/* Reading a whole table in batches, outside any plan. It takes no predicate locks. */
#ifndef BITKIT_SCAN_READ_HEAP_H
#define BITKIT_SCAN_READ_HEAP_H

#include "utils/rel.h"
#include "utils/snapshot.h"

#include "scan/read/batch.h"

/* The rows of one page. `places` has their offsets in it. Returns false to end the scan. */
typedef bool (*BkPageVisitor)(const BkBatch *rows, BlockNumber page, const OffsetNumber *places,
							  void *argument);

/* The snapshot may be of any kind. The visitor runs in the caller's memory context. */
extern void bk_visit_heap(Relation table, Snapshot snapshot, BkPageVisitor visit, void *argument);

#endif
