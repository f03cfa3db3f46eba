/*
 * Members or hashes that wait to be inserted together. One insertion into a large structure waits
 * for memory, whereas a batch can be sorted or prefetched. The buffer starts small, so that small
 * groups stay small. A zeroed struct is empty, and the owner sets `count` to 0 after inserting.
 */
#ifndef BITKIT_COMMON_PENDING_H
#define BITKIT_COMMON_PENDING_H

typedef struct BkPending
{
	uint64 *items;
	uint32 count;
	uint32 capacity;
} BkPending;

/* Makes room for `more` items, in `memory`. If that fails, the buffer is as it was. */
extern void bk_pending_reserve(BkPending *pending, uint32 more, MemoryContext memory);

/* Returns true when `limit` items are waiting, and it is time to insert them. */
static inline bool
bk_pending_add(BkPending *pending, uint64 item, uint32 limit, MemoryContext memory)
{
	if (unlikely(pending->count == pending->capacity))
		bk_pending_reserve(pending, 1, memory);
	pending->items[pending->count++] = item;
	return pending->count >= limit;
}

extern void bk_pending_append(BkPending *pending, const uint64 *items, uint32 count,
							  MemoryContext memory);

/* Drops the items, and gives their memory back. */
extern void bk_pending_free(BkPending *pending);

#endif
