/*
 * The cache that all backends share.
 *
 * A copy never changes or moves once it is filled, and is evicted only while nobody has it pinned.
 * A pin and an eviction are each one compare-and-swap on the slot's state, so a backend that comes
 * back to a copy takes no lock.
 *
 * Nothing here decides whether a copy is current or may be read. A backend comes with the TOAST
 * pointer of a row that it has read, and proves the copy against the stored value by itself.
 *
 * Nothing between reserving a slot and filling it can raise an error or serve a signal. A backend
 * that is terminated therefore leaves only pins behind, and ends them as it exits.
 */
#include "prelude.h"

#include "common/hashfn.h"
#include "storage/ipc.h"

#include "storage/shared_memory.h"

#define PIN_BITS 24
#define ONE_GENERATION (UINT64CONST(1) << PIN_BITS)
#define PIN_MASK (ONE_GENERATION - 1)

/* An offer is refused once it has passed over this many copies that are in use. */
#define MAX_SPARED 64

/* With one place each, two keys that collide would erase each other's refusals for ever. */
#define PLACES_PER_REFUSAL 8

static dlist_head my_pins = DLIST_STATIC_INIT(my_pins);

static bool
never(pg_attribute_unused() BkSharedRef *ref)
{
	return false;
}

static void
unpin_at_exit(pg_attribute_unused() int code, pg_attribute_unused() Datum argument)
{
	bk_shared_unpin_unless(never);
}

static bool
is_enabled(void)
{
	static bool exit_is_handled;

	if (bk_shared_cache != NULL && !exit_is_handled)
	{
		on_shmem_exit(unpin_at_exit, 0);
		exit_is_handled = true;
	}
	return bk_shared_cache != NULL;
}

bool
bk_shared_pin(BkSharedRef *ref)
{
	BkSharedSlot *slot = ref->slot;

	if (ref->is_pinned || slot == NULL)
		return ref->is_pinned;

	uint64 state = pg_atomic_read_u64(&slot->state);

	do
	{
		if ((state & ~PIN_MASK) != ref->generation)
			return false;
	} while (!pg_atomic_compare_exchange_u64(&slot->state, &state, state + 1));

	pg_atomic_write_u64(&slot->last_use, pg_atomic_read_u64(&bk_shared_cache->clock));
	dlist_push_head(&my_pins, &ref->link);
	return ref->is_pinned = true;
}

void
bk_shared_unpin(BkSharedRef *ref)
{
	if (!ref->is_pinned)
		return;
	Assert((pg_atomic_read_u64(&ref->slot->state) & PIN_MASK) > 0);
	dlist_delete(&ref->link);
	ref->is_pinned = false;
	pg_atomic_fetch_sub_u64(&ref->slot->state, 1);
}

void
bk_shared_unpin_unless(bool (*needed)(BkSharedRef *ref))
{
	dlist_mutable_iter at;

	dlist_foreach_modify (at, &my_pins)
	{
		BkSharedRef *ref = dlist_container(BkSharedRef, link, at.cur);

		if (!needed(ref))
			bk_shared_unpin(ref);
	}
}

/* The caller holds the lock, so the slot cannot be evicted meanwhile. */
static void
pin_slot(BkSharedRef *ref, BkSharedSlot *slot)
{
	Assert(!ref->is_pinned);
	ref->slot = slot;
	ref->generation = pg_atomic_read_u64(&slot->state) & ~PIN_MASK;
	bk_shared_pin(ref);
}

static BkSharedSlot *
look_up(const BkSharedKey *key)
{
	BkSharedIndexEntry *entry = hash_search(bk_shared_index, key, HASH_FIND, NULL);

	return entry != NULL ? entry->slot : NULL;
}

static bool
is_filled(BkSharedSlot *slot)
{
	return pg_atomic_read_u32(&slot->is_filled);
}

bool
bk_shared_find(BkSharedRef *ref, BkSharedKey key)
{
	if (!is_enabled())
		return false;
	if (bk_shared_pin(ref))
		return true;

	LWLockAcquire(bk_shared_cache->lock, LW_SHARED);

	BkSharedSlot *slot = look_up(&key);

	/* The pin is a full barrier, so the bytes are read after the flag. */
	if (slot != NULL && is_filled(slot))
		pin_slot(ref, slot);
	LWLockRelease(bk_shared_cache->lock);
	return ref->is_pinned;
}

static bool
slot_matches(const BkSharedSlot *slot, const BkToastIdentity *identity, Size size)
{
	return slot->size == size && bk_toast_same_identity(&slot->identity, identity);
}

bool
bk_shared_matches(const BkSharedRef *ref, const BkToastIdentity *identity, Size size)
{
	Assert(ref->is_pinned);
	return slot_matches(ref->slot, identity, size);
}

static char *
slot_data(const BkSharedSlot *slot)
{
	return fpm_page_to_pointer(bk_shared_cache->base, slot->first_page);
}

const char *
bk_shared_data(const BkSharedRef *ref)
{
	Assert(ref->is_pinned);
	return slot_data(ref->slot);
}

/* False if the copy is pinned. */
static bool
evict(BkSharedCache *cache, BkSharedSlot *slot)
{
	uint64 unpinned = pg_atomic_read_u64(&slot->state) & ~PIN_MASK;
	Size pages = fpm_size_to_pages(slot->size);

	if (!pg_atomic_compare_exchange_u64(&slot->state, &unpinned, unpinned + ONE_GENERATION))
		return false;
	hash_search(bk_shared_index, &slot->key, HASH_REMOVE, NULL);
	FreePageManagerPut(&cache->free_pages, slot->first_page, pages);
	dlist_delete(&slot->link);
	dlist_push_head(&cache->unused, &slot->link);
	cache->stats.entries--;
	cache->stats.bytes -= (int64) (pages * FPM_PAGE_SIZE);
	cache->stats.evictions++;
	return true;
}

/* Finds a slot and pages, evicting only copies that were last used before `idle_since`. */
static bool
make_room(BkSharedCache *cache, Size pages, uint64 idle_since, Size *first_page)
{
	int spared = 0;

	while (dlist_is_empty(&cache->unused) ||
		   !FreePageManagerGet(&cache->free_pages, pages, first_page))
	{
		if (idle_since == 0 || dlist_is_empty(&cache->used) || spared == MAX_SPARED)
			return false;

		BkSharedSlot *slot = dlist_head_element(BkSharedSlot, link, &cache->used);

		if (pg_atomic_read_u64(&slot->last_use) >= idle_since || !evict(cache, slot))
		{
			dlist_move_tail(&cache->used, &slot->link);
			spared++;
		}
	}
	return true;
}

/* The key's last refusal, or else the oldest record that it may overwrite. */
static struct BkSharedRefusal *
find_refusal(BkSharedCache *cache, const BkSharedKey *key)
{
	Size first = tag_hash(key, sizeof(BkSharedKey));
	struct BkSharedRefusal *oldest = NULL;

	for (Size place = first; place < first + PLACES_PER_REFUSAL; place++)
	{
		struct BkSharedRefusal *refusal = &cache->refusals[place % cache->refusal_count];

		if (memcmp(&refusal->key, key, sizeof(BkSharedKey)) == 0)
			return refusal;
		if (oldest == NULL || refusal->time < oldest->time)
			oldest = refusal;
	}
	return oldest;
}

/*
 * Free room goes to any value. To evict others, a value must have been refused before, and they
 * must not have been used since. So one scan evicts nothing, and a working set that is larger than
 * the cache keeps part of itself there.
 */
static BkSharedSlot *
reserve(BkSharedCache *cache, const BkSharedKey *key, Size size)
{
	uint64 now = pg_atomic_add_fetch_u64(&cache->clock, 1);
	struct BkSharedRefusal *refusal = find_refusal(cache, key);
	uint64 refused_at = memcmp(&refusal->key, key, sizeof(BkSharedKey)) == 0 ? refusal->time : 0;
	Size pages = fpm_size_to_pages(size);
	Size first_page;

	if (!make_room(cache, pages, refused_at, &first_page))
	{
		*refusal = (struct BkSharedRefusal){*key, now};
		return NULL;
	}

	BkSharedSlot *slot = dlist_container(BkSharedSlot, link, dlist_pop_head_node(&cache->unused));

	/* The index has an entry set aside for each slot, so this cannot fail. */
	((BkSharedIndexEntry *) hash_search(bk_shared_index, key, HASH_ENTER, NULL))->slot = slot;
	dlist_push_tail(&cache->used, &slot->link);
	pg_atomic_write_u32(&slot->is_filled, false);
	slot->key = *key;
	slot->size = size;
	slot->first_page = first_page;
	cache->stats.entries++;
	cache->stats.bytes += (int64) (pages * FPM_PAGE_SIZE);
	cache->stats.stores++;
	return slot;
}

bool
bk_shared_offer(BkSharedRef *ref, BkSharedKey key, const BkToastIdentity *identity,
				const char *data, Size size)
{
	BkSharedCache *cache = bk_shared_cache;
	BkSharedSlot *fresh = NULL;

	/* Room for a larger value could cost every other copy, and still not be found. */
	if (!is_enabled() || size > (Size) cache->stats.capacity / 2)
		return false;
	bk_shared_unpin(ref);
	LWLockAcquire(cache->lock, LW_EXCLUSIVE);

	BkSharedSlot *slot = look_up(&key);

	if (slot != NULL && slot_matches(slot, identity, size))
	{
		if (is_filled(slot))
			pin_slot(ref, slot);
	}
	else if ((slot == NULL || evict(cache, slot)) && (fresh = reserve(cache, &key, size)) != NULL)
	{
		fresh->identity = *identity;
		pin_slot(ref, fresh);
	}
	LWLockRelease(cache->lock);

	if (fresh != NULL)
	{
		memcpy(slot_data(fresh), data, size);
		pg_write_barrier();
		pg_atomic_write_u32(&fresh->is_filled, true);
	}
	return ref->is_pinned;
}

BkSharedStats
bk_shared_stats(void)
{
	BkSharedStats stats = {0};
	dlist_iter at;

	if (bk_shared_cache != NULL)
	{
		LWLockAcquire(bk_shared_cache->lock, LW_SHARED);
		stats = bk_shared_cache->stats;
		dlist_foreach (at, &bk_shared_cache->used)
		{
			BkSharedSlot *slot = dlist_container(BkSharedSlot, link, at.cur);

			stats.pinned += (pg_atomic_read_u64(&slot->state) & PIN_MASK) > 0;
		}
		LWLockRelease(bk_shared_cache->lock);
	}
	return stats;
}
