/* Making batches of rows that do not lie on heap pages. */
#include "prelude.h"

#include "utils/datum.h"

#include "scan/read/rows.h"

#define FIRST_ROWS 16
#define COPY_BLOCK_BYTES 4096
#define MOST_COPIED_BYTES ((Size) 256 * 1024)

static void
make_cells(BkRowBuffer *buffer, int room)
{
	MemoryContext memory = GetMemoryChunkContext(buffer);

	if (buffer->room > 0)
	{
		pfree(buffer->cells);
		pfree(buffer->batch.tuples);
	}
	buffer->room = room;
	buffer->cells =
		MemoryContextAlloc(memory, sizeof(NullableDatum) * room * buffer->columns->natts);
	buffer->batch.tuples = MemoryContextAlloc(memory, sizeof(HeapTupleHeader) * room);
}

BkRowBuffer *
bk_row_buffer_create(TupleDesc columns)
{
	BkRowBuffer *buffer = palloc0(sizeof(BkRowBuffer));

	buffer->columns = columns;
	buffer->copies =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit rows", ALLOCSET_DEFAULT_SIZES);
	make_cells(buffer, FIRST_ROWS);
	return buffer;
}

static pg_noinline Datum
flattened(BkRowBuffer *buffer, Datum value)
{
	MemoryContext caller = MemoryContextSwitchTo(buffer->copies);

	value = datumCopy(value, false, -1);
	buffer->copied_bytes += VARSIZE(DatumGetPointer(value));
	MemoryContextSwitchTo(caller);
	return value;
}

static inline Datum
copy_of(BkRowBuffer *buffer, Datum value, int length)
{
	Pointer from = DatumGetPointer(value);

	if (length == -1 && unlikely(VARATT_IS_EXTERNAL_EXPANDED(from)))
		return flattened(buffer, value);

	Size bytes = length > 0 ? (Size) length : length == -1 ? VARSIZE_ANY(from) : strlen(from) + 1;

	if (MAXALIGN(bytes) > buffer->free_bytes)
	{
		buffer->free_bytes = Max(MAXALIGN(bytes), COPY_BLOCK_BYTES);
		buffer->free = MemoryContextAllocHuge(buffer->copies, buffer->free_bytes);
		buffer->copied_bytes += buffer->free_bytes;
	}
	buffer->free += MAXALIGN(bytes);
	buffer->free_bytes -= MAXALIGN(bytes);
	return PointerGetDatum(memcpy(buffer->free - MAXALIGN(bytes), from, bytes));
}

bool
bk_row_buffer_add(BkRowBuffer *buffer, const Datum *values, const bool *nulls)
{
	int width = buffer->columns->natts;
	NullableDatum *row = buffer->cells + (Size) buffer->batch.count * width;

	for (int c = 0; c < width; c++)
	{
		Form_pg_attribute column = TupleDescAttr(buffer->columns, c);

		row[c].isnull = nulls[c];
		row[c].value = nulls[c]           ? 0
					   : column->attbyval ? bk_sign_extend(values[c], column->attlen)
										  : copy_of(buffer, values[c], column->attlen);
	}
	buffer->batch.tuples[buffer->batch.count++] = (HeapTupleHeader) row;
	return buffer->batch.count == buffer->room || buffer->copied_bytes > MOST_COPIED_BYTES;
}

void
bk_row_buffer_empty(BkRowBuffer *buffer)
{
	if (buffer->batch.count == buffer->room && buffer->room < BK_BATCH_ROWS)
		make_cells(buffer, Min(4 * buffer->room, BK_BATCH_ROWS));
	buffer->batch.count = 0;
	buffer->free_bytes = buffer->copied_bytes = 0;
	MemoryContextReset(buffer->copies);
}
