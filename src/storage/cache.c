/*
 * Which fetched values a backend keeps, and for how long.
 *
 * Each entry is on one of five shelves, ordered from least to most recently used:
 *
 *   remembered  has no data, only the record of its use, by which a second use is recognised
 *   fresh       was loaded for what may be its only use, and is evicted soon
 *   held        is being reused by this statement, and is kept while that goes on
 *   admitted    is kept between statements, within bitkit.cache_size
 *   evicted     is kept only by a pin, and is unloaded when its last pin ends
 *
 * The fresh and the held together stay within bitkit.statement_cache_size.
 */
#include "prelude.h"

#include "access/detoast.h"
#include "utils/hsearch.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "storage/buffer.h"
#include "storage/cache.h"
#include "storage/statement.h"

#define MAX_REMEMBERED 16384

/* Small enough that a scan reuses the same pages of memory instead of faulting in new ones. */
#define MAX_FRESH_BYTES ((Size) 4 << 20)
#define MAX_FRESH_VALUES 32

/* The values used last stay whatever their size, since the next row is likely to need them. */
#define RECENT_USES 4

/* A held value goes once it has been idle for this many times the longest gap between reuses. */
#define HELD_PATIENCE 4

/* After a statement that held this much, the memory goes back to the system. */
#define WORTH_RETURNING ((Size) 64 << 20)

typedef struct BkShelf
{
	dlist_head entries;
	int64 count;
	Size bytes;
} BkShelf;

/* It lives in the memory context that owns it. */
typedef struct BkPin
{
	MemoryContextCallback at_end;
	MemoryContext owner;
	BkCacheEntry *entry;
} BkPin;

#define SHELF(name) static BkShelf name = {.entries = DLIST_STATIC_INIT((name).entries)}

SHELF(remembered);
SHELF(fresh);
SHELF(held);
SHELF(admitted);
SHELF(evicted);

static HTAB *entries;
static BkCacheEntry *latest; /* spares a run of probes of one value the hash lookup */
static Size cache_limit, statement_limit;
static int64 hits, misses;

static bool is_probing;
static BkCacheEntry *pinned_by_probe;

static uint64 use_clock;
static uint64 statement_start; /* the clock at the statement's first use; 0 between statements */
static uint64 longest_gap;

static BkCacheEntry *
oldest(BkShelf *shelf)
{
	return dlist_head_element(BkCacheEntry, link, &shelf->entries);
}

static void
take_off_shelf(BkCacheEntry *entry)
{
	dlist_delete(&entry->link);
	entry->shelf->count--;
	entry->shelf->bytes -= entry->bytes;
}

static void
put_on_shelf(BkCacheEntry *entry, BkShelf *shelf)
{
	dlist_push_tail(&shelf->entries, &entry->link);
	shelf->count++;
	shelf->bytes += entry->bytes;
	entry->shelf = shelf;
}

static void
move_to_shelf(BkCacheEntry *entry, BkShelf *shelf)
{
	take_off_shelf(entry);
	put_on_shelf(entry, shelf);
}

static void
recount_bytes(BkCacheEntry *entry)
{
	entry->shelf->bytes -= entry->bytes;
	entry->bytes = bk_entry_bytes(entry);
	entry->shelf->bytes += entry->bytes;
}

/* Frees an entry's data as soon as no pin needs it, and keeps the record of its use. */
static void
evict(BkCacheEntry *entry)
{
	if (entry->pins == 0)
	{
		bk_entry_unload(entry);
		recount_bytes(entry);
	}
	move_to_shelf(entry, entry->pins == 0 ? &remembered : &evicted);
}

static void
shrink(BkShelf *shelf, Size limit)
{
	while (shelf->bytes > limit)
		evict(oldest(shelf));
}

static void
forget_beyond(int64 count)
{
	while (remembered.count > count)
	{
		BkCacheEntry *entry = oldest(&remembered);

		if (entry->pins > 0)
			move_to_shelf(entry, &evicted);
		else
		{
			take_off_shelf(entry);
			hash_search(entries, &entry->key, HASH_REMOVE, NULL);
			latest = NULL;
		}
	}
}

static inline void
unpin(BkCacheEntry *entry)
{
	Assert(entry->pins > 0);
	if (--entry->pins > 0)
		return;
	if (entry->shelf == &evicted)
		evict(entry);
	else if (entry->last_use < statement_start || statement_start == 0)
	{
		/* The pin outlived its statement. The next use must prove and pin the shared copy anew. */
		bk_shared_unpin(&entry->shared);
		entry->epoch = 0;
	}
}

static void
end_pin(void *argument)
{
	BkPin *pin = argument;

	if (pin->entry->newest_pin == pin)
		pin->entry->newest_pin = NULL;
	unpin(pin->entry);
}

static inline BkCacheEntry *
pin(BkCacheEntry *entry)
{
	if (entry->newest_pin == NULL || entry->newest_pin->owner != CurrentMemoryContext)
	{
		BkPin *pin = palloc(sizeof(BkPin));

		*pin = (BkPin){{.func = end_pin, .arg = pin}, CurrentMemoryContext, entry};
		MemoryContextRegisterResetCallback(pin->owner, &pin->at_end);
		entry->newest_pin = pin;
		entry->pins++;
	}
	return entry;
}

void
bk_cache_begin_probe(void)
{
	Assert(!is_probing);
	is_probing = true;
}

void
bk_cache_end_probe(void)
{
	if (pinned_by_probe != NULL)
		unpin(pinned_by_probe);
	pinned_by_probe = NULL;
	is_probing = false;
}

static bool
is_pinned_here(BkSharedRef *ref)
{
	return ((BkCacheEntry *) ((char *) ref - offsetof(BkCacheEntry, shared)))->pins > 0;
}

/* An idle backend pins nothing in the shared cache, which can then evict what it likes. */
void
bk_cache_end_statement(void)
{
	bool held_much = held.bytes > WORTH_RETURNING;

	shrink(&fresh, 0);
	shrink(&held, 0);
	if (held_much)
		bk_return_free_memory();
	bk_shared_unpin_unless(is_pinned_here);
	statement_start = longest_gap = 0;
}

static bool
oldest_is_idle(BkShelf *shelf, uint64 ticks)
{
	return shelf->count > 0 && use_clock - oldest(shelf)->last_use >= Max(ticks, RECENT_USES);
}

/* Lets go of what the statement has stopped using, and of what exceeds its limit. */
static void
trim(void)
{
	while ((fresh.bytes > MAX_FRESH_BYTES || fresh.count > MAX_FRESH_VALUES) &&
		   oldest_is_idle(&fresh, 0))
		evict(oldest(&fresh));
	while (oldest_is_idle(&held, HELD_PATIENCE * longest_gap))
		evict(oldest(&held));
	shrink(&held, statement_limit);
	shrink(&fresh, statement_limit - held.bytes);
	forget_beyond(MAX_REMEMBERED);
}

/*
 * Makes room among the admitted. It evicts only values that nobody has used since the statement
 * that last used this one. So one scan evicts nothing, and a working set that is larger than the
 * cache keeps part of itself there instead of evicting each value just before its next use.
 */
static bool
make_room(const BkCacheEntry *entry)
{
	if (entry->bytes > cache_limit)
		return false;
	while (admitted.bytes + entry->bytes > cache_limit)
	{
		if (oldest(&admitted)->last_use >= entry->earlier_use)
			return false;
		evict(oldest(&admitted));
	}
	return true;
}

/* Puts a loaded entry where its record of use says that it belongs. */
static void
shelve(BkCacheEntry *entry)
{
	if (entry->shelf == &remembered || entry->shelf == &evicted)
		move_to_shelf(entry, &fresh);
	if (entry->shelf == &admitted || (entry->reuse_gap == 0 && entry->earlier_use == 0))
		return;

	/* A value that cannot be proved current is of no use to a later statement. */
	if ((entry->identity.is_known || entry->compressed != NULL) && make_room(entry))
		move_to_shelf(entry, &admitted);
	else if (entry->shelf == &fresh && entry->reuse_gap > RECENT_USES &&
			 held.bytes + entry->bytes <= statement_limit)
		move_to_shelf(entry, &held);
}

static BkCacheEntry *
find_entry(const BkCacheKey *key)
{
	bool found;

	if (entries == NULL)
	{
		HASHCTL shape = {.keysize = sizeof(BkCacheKey), .entrysize = sizeof(BkCacheEntry)};

		entries = hash_create("bitkit cache entries", 64, &shape, HASH_ELEM | HASH_BLOBS);
		bk_keep_freed_pages();
	}

	BkCacheEntry *entry = hash_search(entries, key, HASH_ENTER, &found);

	if (!found)
	{
		*entry = (BkCacheEntry){.key = *key};
		put_on_shelf(entry, &remembered);
	}
	return entry;
}

static void
record_use(BkCacheEntry *entry)
{
	use_clock++;
	if (entry->last_use >= statement_start)
	{
		entry->reuse_gap = use_clock - entry->last_use;
		longest_gap = Max(longest_gap, entry->reuse_gap);
	}
	else
	{
		entry->reuse_gap = 0;
		entry->earlier_use = entry->last_use;
	}

	/* Slices add up towards a load only for as long as the loaded value could be kept. */
	if (entry->size > Max(cache_limit, entry->reuse_gap > 0 ? statement_limit : 0))
		entry->slice_cost = 0;
	entry->last_use = use_clock;
	move_to_shelf(entry, entry->shelf);
}

/* Whether the entry's data is the payload of `stored`. */
static bool
is_current(BkCacheEntry *entry, const struct varlena *stored, Size size)
{
	if (entry->compressed != NULL)
		return VARSIZE(entry->compressed) == VARSIZE(stored) &&
			   memcmp(entry->compressed, stored, VARSIZE(stored)) == 0;
	return entry->epoch == bk_current_epoch() ||
		   (entry->size == size && bk_entry_prove(entry, stored));
}

static pg_noinline BkCacheEntry *
use_entry(const BkCacheKey *key, struct varlena *stored)
{
	if (statement_start == 0)
	{
		bk_watch_statement();
		statement_start = use_clock + 1;
	}

	BkCacheEntry *entry = find_entry(key);
	Size size = toast_raw_datum_size(PointerGetDatum(stored)) - VARHDRSZ;

	latest = NULL;
	if (entry->data != NULL ? !is_current(entry, stored, size) : entry->size != size)
	{
		/* Another reader still has the earlier value of this key open. */
		if (entry->pins > 0)
			return NULL;
		evict(entry);
	}
	entry->size = size;
	record_use(pin(entry));
	if (entry->data == NULL && bk_entry_borrow(entry, stored))
		recount_bytes(entry);
	if (entry->data != NULL)
	{
		hits++;
		entry->epoch = bk_current_epoch();
		shelve(entry);
	}
	trim();
	return latest = entry;
}

BkCacheEntry *
bk_cache_use(struct varlena *stored)
{
	struct varatt_external pointer;

	if (!VARATT_IS_EXTERNAL_ONDISK(stored))
		return use_entry(&(BkCacheKey){InvalidOid, XXH3_64bits(stored, VARSIZE(stored))}, stored);

	VARATT_EXTERNAL_GET_POINTER(pointer, stored);
	if (latest != NULL && latest->key.value == pointer.va_valueid &&
		latest->key.table == pointer.va_toastrelid && latest->data != NULL &&
		latest->reuse_gap > 0 && latest->epoch == bk_current_epoch())
	{
		hits++;
		if (!is_probing || pinned_by_probe != NULL)
			return pin(latest);
		latest->pins++;
		return pinned_by_probe = latest;
	}
	return use_entry(&(BkCacheKey){pointer.va_toastrelid, pointer.va_valueid}, stored);
}

void
bk_cache_load(BkCacheEntry *entry, struct varlena *stored)
{
	Assert(entry->pins > 0);
	bk_entry_fetch(entry, stored);
	misses++;
	entry->epoch = bk_current_epoch();
	recount_bytes(entry);
	shelve(entry);
	trim();
}

void
bk_cache_decode(BkCacheEntry *entry, BkDecoder decode)
{
	Assert(entry->pins > 0);
	bk_entry_decode(entry, decode);
	recount_bytes(entry);

	/* It was admitted at a smaller size. */
	if (entry->shelf == &admitted && admitted.bytes > cache_limit)
	{
		move_to_shelf(entry, &fresh);
		shelve(entry);
	}
	trim();
}

void
bk_cache_count_miss(void)
{
	misses++;
}

void
bk_cache_set_limits(Size between_statements, Size within_statement)
{
	bool is_lower = between_statements < cache_limit;

	cache_limit = between_statements;
	statement_limit = within_statement;
	shrink(&admitted, cache_limit);
	if (is_lower && entries != NULL)
		bk_return_free_memory();
}

void
bk_cache_discard(void)
{
	if (entries == NULL)
		return;
	shrink(&fresh, 0);
	shrink(&held, 0);
	shrink(&admitted, 0);
	forget_beyond(0);
	if (evicted.count == 0)
	{
		hash_destroy(entries);
		entries = NULL;
	}
	bk_return_free_memory();
}

BkCacheStats
bk_cache_stats_now(void)
{
	return (BkCacheStats){admitted.count, (int64) admitted.bytes, hits, misses};
}
