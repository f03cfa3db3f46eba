/* The layout of the shared cache, private to shared.c and shared_memory.c. */
#ifndef BITKIT_STORAGE_SHARED_MEMORY_H
#define BITKIT_STORAGE_SHARED_MEMORY_H

#include "port/atomics.h"
#include "storage/lwlock.h"
#include "utils/freepage.h"
#include "utils/hsearch.h"

#include "storage/shared.h"

/* One copy. Its fields change only while it has no pins, under the exclusive lock. */
typedef struct BkSharedSlot
{
	pg_atomic_uint64 state;    /* the generation, with the number of pins in the low bits */
	pg_atomic_uint64 last_use; /* by BkSharedCache.clock */
	pg_atomic_uint32 is_filled;
	BkSharedKey key;
	BkToastIdentity identity;
	Size size;
	Size first_page;
	dlist_node link; /* in `used` or in `unused` */
} BkSharedSlot;

typedef struct BkSharedIndexEntry
{
	BkSharedKey key;
	BkSharedSlot *slot;
} BkSharedIndexEntry;

typedef struct BkSharedCache
{
	LWLock *lock; /* guards everything but the atomics */
	FreePageManager free_pages;
	char *base; /* of the pages */
	dlist_head used;
	dlist_head unused;
	BkSharedStats stats;

	/* Ticks only at offers, so that a read writes nothing that all backends share. */
	pg_atomic_uint64 clock;

	/* When each recently refused key was offered, near the place that its hash names. */
	struct BkSharedRefusal
	{
		BkSharedKey key;
		uint64 time;
	} *refusals;
	Size refusal_count;
} BkSharedCache;

/* NULL unless the module is preloaded. */
extern BkSharedCache *bk_shared_cache;
extern HTAB *bk_shared_index;

#endif
