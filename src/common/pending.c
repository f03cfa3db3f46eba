/* The buffer that batches insertions. */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "common/pending.h"

#define FIRST_CAPACITY 8

void
bk_pending_reserve(BkPending *pending, uint32 more, MemoryContext memory)
{
	if (more <= pending->capacity - pending->count)
		return;

	uint32 capacity = pg_nextpower2_32(Max(pending->count + more, FIRST_CAPACITY));
	Size bytes = (Size) capacity * sizeof(uint64);

	pending->items = pending->items == NULL ? MemoryContextAllocHuge(memory, bytes)
											: repalloc_huge(pending->items, bytes);
	pending->capacity = capacity;
}

void
bk_pending_append(BkPending *pending, const uint64 *items, uint32 count, MemoryContext memory)
{
	if (count == 0)
		return;
	bk_pending_reserve(pending, count, memory);
	memcpy(pending->items + pending->count, items, count * sizeof(uint64));
	pending->count += count;
}

void
bk_pending_free(BkPending *pending)
{
	if (pending->items != NULL)
		pfree(pending->items);
	*pending = (BkPending){0};
}
