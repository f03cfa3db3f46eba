/* The union of some rows' bitmaps. Those in a TOAST table are not fetched until it is needed. */
#ifndef BITKIT_AUDIENCE_SEGMENT_UNION_H
#define BITKIT_AUDIENCE_SEGMENT_UNION_H

#include "nodes/pg_list.h"

#include "roaring/core/accumulator.h"

/* Start it as {memory, .width = width}. */
typedef struct BkUnion
{
	MemoryContext memory;
	BkWidth width;
	List *unread;          /* TOAST pointers */
	BkAccumulator *united; /* the other bitmaps, or NULL */
} BkUnion;

/* It may leave scraps in the current memory context. */
extern void bk_union_add(BkUnion *rows, Datum bitmap);

/* Borrowed from the union and from the current memory context. */
extern BkSet bk_union_members(BkUnion *rows);

#endif
