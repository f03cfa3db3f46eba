/* The rows that wait to be added to one group's state. */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "scan/group/queue.h"

/* Sizes are powers of two, as a memory context would round them to. */
#define FIRST_CHUNK_BYTES 64
#define LARGEST_CHUNK_BYTES (BK_QUEUE_CHUNK_DATUMS * sizeof(Datum))

void
bk_queue_extend(BkQueue *queue, int width, MemoryContext memory)
{
	BkQueueChunk *last = queue->last;
	Size bytes = FIRST_CHUNK_BYTES;

	if (last != NULL)
		bytes = Min(4 * pg_nextpower2_32((char *) (last + 1) - (char *) last->rows),
					LARGEST_CHUNK_BYTES);

	Size room = (bytes - sizeof(BkQueueChunk)) / sizeof(Datum);
	Datum *rows = MemoryContextAlloc(memory, bytes);
	BkQueueChunk *chunk = (BkQueueChunk *) (rows + room - room % width);

	*chunk = (BkQueueChunk){last != NULL ? last->next : chunk, rows};
	if (last != NULL)
		last->next = chunk;
	*queue = (BkQueue){rows, chunk};
}

int
bk_queue_take(BkQueue *queue, const Datum **rows)
{
	if (queue->last == NULL)
		return 0;

	BkQueueChunk *first = queue->last->next;
	const Datum *end = first == queue->last ? queue->free : (Datum *) first;

	if (first == queue->last)
		*queue = (BkQueue){0};
	else
		queue->last->next = first->next;
	__builtin_prefetch(first->next);
	*rows = first->rows;
	return (int) (end - first->rows);
}
