/* Reading all the rows of a leaf, wherever it keeps them. */
#ifndef BITKIT_FOLLOW_ROWS_H
#define BITKIT_FOLLOW_ROWS_H

#include "scan/read/heap.h"

/*
 * As bk_visit_heap(), with a chunk's compressed rows too. Those come as page 0 and without places,
 * and only the listed columns have their values.
 */
extern void bk_visit_leaf(Relation leaf, const List *columns, Snapshot snapshot,
						  BkPageVisitor visit, void *argument);

#endif
