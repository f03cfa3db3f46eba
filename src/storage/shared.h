/*
 * The cache that all backends share. It exists only if the module is preloaded; without it every
 * function here finds nothing and takes nothing.
 */
#ifndef BITKIT_STORAGE_SHARED_H
#define BITKIT_STORAGE_SHARED_H

#include "lib/ilist.h"

#include "storage/toast.h"

typedef struct BkSharedKey
{
	Oid database;
	Oid table;
	Oid value;
} BkSharedKey;

/* A backend's handle on one shared copy. Zeros mean none. It must not move while it is pinned. */
typedef struct BkSharedRef
{
	struct BkSharedSlot *slot;
	uint64 generation; /* of the slot, which changes when its copy is evicted */
	bool is_pinned;
	dlist_node link;
} BkSharedRef;

typedef struct BkSharedStats
{
	int64 capacity;
	int64 entries;
	int64 bytes;
	int64 pinned; /* counted only when asked for */
	int64 stores;
	int64 evictions;
} BkSharedStats;

/* Pins the copy that has this key, if there is one. It may be stale: see bk_shared_matches(). */
extern bool bk_shared_find(BkSharedRef *ref, BkSharedKey key);

/* Pins a copy of this payload, which is made if the cache has none and judges it worth the room. */
extern bool bk_shared_offer(BkSharedRef *ref, BkSharedKey key, const BkToastIdentity *identity,
							const char *data, Size size);

/* Pins the copy that `ref` had before, without taking a lock. False if it has been evicted. */
extern bool bk_shared_pin(BkSharedRef *ref);

/* Does nothing if it is not pinned. */
extern void bk_shared_unpin(BkSharedRef *ref);

/* Ends this backend's pins, except those that are still `needed`. */
extern void bk_shared_unpin_unless(bool (*needed)(BkSharedRef *ref));

/* These two need a pin. */
extern bool bk_shared_matches(const BkSharedRef *ref, const BkToastIdentity *identity, Size size);
extern const char *bk_shared_data(const BkSharedRef *ref);

extern BkSharedStats bk_shared_stats(void);

/* Asks for the shared memory. Call it only while the module is being preloaded. */
extern void bk_shared_request(Size capacity);

#endif
