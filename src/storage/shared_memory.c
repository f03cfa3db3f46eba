/* Reserving and laying out the shared cache when the server starts, or restarts after a crash. */
#include "prelude.h"

#include "storage/ipc.h"
#include "storage/shmem.h"

#include "compat/shared_memory.h"
#include "storage/shared_memory.h"

#define NAME "bitkit shared cache"

/* There are slots enough for values of this size. Smaller ones are cheap to fetch anyway. */
#define BYTES_PER_SLOT ((Size) 16 * 1024)

BkSharedCache *bk_shared_cache;
HTAB *bk_shared_index;

static Size page_count;
static long slot_count;
static void (*previous_request_hook)(void);
static shmem_startup_hook_type previous_startup_hook;

static Size
header_bytes(void)
{
	return MAXALIGN(sizeof(BkSharedCache)) +
		   slot_count * (sizeof(BkSharedSlot) + sizeof(struct BkSharedRefusal));
}

/* One page more than is used, so that the first can be aligned. */
static Size
total_bytes(void)
{
	return header_bytes() + (page_count + 1) * FPM_PAGE_SIZE;
}

static void
request_memory(void)
{
	if (previous_request_hook != NULL)
		previous_request_hook();
	RequestAddinShmemSpace(
		add_size(total_bytes(), hash_estimate_size(slot_count, sizeof(BkSharedIndexEntry))));
	RequestNamedLWLockTranche(NAME, 1);
}

static void
lay_out(BkSharedCache *cache)
{
	BkSharedSlot *slots = (BkSharedSlot *) ((char *) cache + MAXALIGN(sizeof(BkSharedCache)));

	memset(cache, 0, header_bytes());
	cache->lock = &GetNamedLWLockTranche(NAME)->lock;
	cache->stats.capacity = (int64) (page_count * FPM_PAGE_SIZE);
	cache->refusals = (struct BkSharedRefusal *) (slots + slot_count);
	cache->refusal_count = slot_count;
	pg_atomic_init_u64(&cache->clock, 0);
	dlist_init(&cache->used);
	dlist_init(&cache->unused);
	for (BkSharedSlot *slot = slots; slot < slots + slot_count; slot++)
	{
		pg_atomic_init_u64(&slot->state, 0);
		pg_atomic_init_u64(&slot->last_use, 0);
		pg_atomic_init_u32(&slot->is_filled, false);
		dlist_push_tail(&cache->unused, &slot->link);
	}

	/* The page manager must itself lie above its base address. */
	cache->base = (char *) TYPEALIGN_DOWN(FPM_PAGE_SIZE, (char *) cache - 1);

	Size header_end = (char *) cache + header_bytes() - cache->base;

	FreePageManagerInitialize(&cache->free_pages, cache->base);
	FreePageManagerPut(&cache->free_pages, fpm_size_to_pages(header_end), page_count);
}

static void
start_up(void)
{
	HASHCTL shape = {.keysize = sizeof(BkSharedKey), .entrysize = sizeof(BkSharedIndexEntry)};
	bool found;

	if (previous_startup_hook != NULL)
		previous_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	bk_shared_cache = ShmemInitStruct(NAME, total_bytes(), &found);
	if (!found)
		lay_out(bk_shared_cache);
	bk_shared_index =
		ShmemInitHash(NAME " index", slot_count, slot_count, &shape, HASH_ELEM | HASH_BLOBS);
	LWLockRelease(AddinShmemInitLock);
}

void
bk_shared_request(Size capacity)
{
	Assert(process_shared_preload_libraries_in_progress);
	page_count = capacity / FPM_PAGE_SIZE;
	slot_count = (long) (capacity / BYTES_PER_SLOT);
	if (slot_count == 0)
		return;
	bk_hook_shmem_request(request_memory, previous_request_hook);
	previous_startup_hook = shmem_startup_hook;
	shmem_startup_hook = start_up;
}
