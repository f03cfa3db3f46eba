/* A queue of places in a table, kept as runs, and the reading of the rows that are there. */
#ifndef BITKIT_FOLLOW_PLACES_H
#define BITKIT_FOLLOW_PLACES_H

#include "storage/itemptr.h"
#include "utils/rel.h"

#include "scan/read/batch.h"

typedef struct BkPlaceRun
{
	BlockNumber page;
	OffsetNumber first;
	uint16 count;
} BkPlaceRun;

/* Zeros are an empty queue. */
typedef struct BkPlaces
{
	BkPlaceRun *runs;
	Size run_count;
	Size capacity;
	int64 count;
} BkPlaces;

/* A position in a queue. Zeros are its start. */
typedef struct BkPlaceCursor
{
	Size run;
	int within;
	int64 done;
} BkPlaceCursor;

/* Ignores the place that was added last, which a second copy of a trigger would bring again. */
extern bool bk_places_add(BkPlaces *places, const ItemPointerData *place, MemoryContext memory);

/* Copies the next `count` rows into the current memory context. This transaction wrote them. */
extern BkBatch bk_places_read(const BkPlaces *places, BkPlaceCursor *cursor, int count,
							  Relation table, const BkTableLayout *layout);

#endif
