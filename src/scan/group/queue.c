/* The rows that wait to be added to one group's state. */
#include "prelude.h"

#include "libpq/pqformat.h"
#include "port/pg_bitutils.h"

#include "scan/group/queue.h"
#include "scan/group/reducer.h"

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

/* Each chunk is written as its size, its Datums, and the values that they point at. */
void
bk_queue_save(BkQueue *queue, int width, const int16 *lengths, StringInfo bytes)
{
	const Datum *rows;
	int size;

	while ((size = bk_queue_take(queue, &rows)) > 0)
	{
		appendBinaryStringInfoNT(bytes, (char *) &size, sizeof(size));
		appendBinaryStringInfoNT(bytes, (const char *) rows, size * (int) sizeof(Datum));
		for (int c = 0; c < width; c++)
			for (int at = c; lengths[c] != 0 && at < size; at += width)
				bk_save_value(bytes, (NullableDatum){rows[at], rows[at] == 0}, false, lengths[c]);
	}
	appendBinaryStringInfoNT(bytes, (char *) &size, sizeof(size));
}

void
bk_queue_load(BkQueue *queue, int width, const int16 *lengths, StringInfo bytes,
			  MemoryContext memory)
{
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Datum rows[BK_QUEUE_CHUNK_DATUMS];
	int size;

	do
	{
		pq_copymsgbytes(bytes, (char *) &size, sizeof(size));
		Assert(size <= BK_QUEUE_CHUNK_DATUMS && size % width == 0);
		pq_copymsgbytes(bytes, (char *) rows, size * (int) sizeof(Datum));
		for (int c = 0; c < width; c++)
			for (int at = c; lengths[c] != 0 && at < size; at += width)
				rows[at] = bk_load_value(bytes, false).value;
		for (int at = 0; at < size; at += width)
		{
			Datum *room = bk_queue_append(queue, width, memory);

			for (int c = 0; c < width; c++)
				room[c] = rows[at + c];
		}
	} while (size > 0);
	MemoryContextSwitchTo(caller);
}
