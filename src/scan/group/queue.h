/*
 * The rows that wait to be added to one group's state. A row is a few Datums. A queue is a ring of
 * chunks that grow in size, and is freed with the memory context that they were allocated in.
 */
#ifndef BITKIT_SCAN_GROUP_QUEUE_H
#define BITKIT_SCAN_GROUP_QUEUE_H

#include "lib/stringinfo.h"

/* Follows the rows of its chunk, so that one pointer is both the end of the room and the chunk. */
typedef struct BkQueueChunk
{
	struct BkQueueChunk *next; /* the last points to the first */
	Datum *rows;
} BkQueueChunk;

/* Zeros are an empty queue. */
typedef struct BkQueue
{
	Datum *free;
	BkQueueChunk *last;
} BkQueue;

extern void bk_queue_extend(BkQueue *queue, int width, MemoryContext memory);

/* Room for one more row of `width` Datums. */
static inline Datum *
bk_queue_append(BkQueue *queue, int width, MemoryContext memory)
{
	if (unlikely(queue->free == (Datum *) queue->last))
		bk_queue_extend(queue, width, memory);
	queue->free += width;
	return queue->free - width;
}

/* No chunk has more. */
#define BK_QUEUE_CHUNK_DATUMS 128

/* Removes the oldest chunk, and returns how many Datums it has at `rows`: 0 if there is none. */
extern int bk_queue_take(BkQueue *queue, const Datum **rows);

/*
 * Saving empties the queue, and loading appends to it. `lengths` has the type length of each Datum
 * of a row that points at a value, and 0 for the others. A pointer may be 0.
 */
extern void bk_queue_save(BkQueue *queue, int width, const int16 *lengths, StringInfo bytes);
extern void bk_queue_load(BkQueue *queue, int width, const int16 *lengths, StringInfo bytes,
						  MemoryContext memory);

#endif
