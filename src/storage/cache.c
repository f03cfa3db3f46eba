/*
 * The backend's memory of the values that it has fetched.
 *
 * Each entry is on one of four shelves, ordered from least to most recently used:
 *
 *   remembered  no data, only the record of its use, by which a second use is recognised
 *   fresh       loaded for what may be its only use, and released soon
 *   held        reused by this statement, and kept while it is, whatever bitkit.cache_size says
 *   admitted    kept between statements, within bitkit.cache_size
 *
 * A value id names one value until vacuum or a rewrite frees it. Neither can happen within an
 * epoch (see current_epoch), so an entry is proved current once in each epoch that uses it.
 */
#include "prelude.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "access/xact.h"
#include "funcapi.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/hsearch.h"

#include "storage/cache.h"
#include "common/keys.h"

#define MAX_REMEMBERED 16384

/* Small enough that a scan reuses the same pages of memory instead of faulting in new ones. */
#define MAX_FRESH_BYTES ((Size) 4 << 20)
#define MAX_FRESH_VALUES 32

/* What a statement may hold when bitkit.cache_size is less. */
#define MAX_HELD_BYTES ((Size) 1 << 30)

/* A held value goes once it has been idle for this many times the longest gap between reuses. */
#define HELD_PATIENCE 4

typedef struct BkShelf
{
	dlist_head entries;
	int64 count;
	Size bytes;
} BkShelf;

static BkShelf remembered, fresh, held, admitted;
static HTAB *entries;
static MemoryContext cache_memory;
static BkCacheEntry *latest; /* spares a run of probes of one value the hash lookup */
static int cache_size_kb = 64 * 1024;
static int64 hits, misses;

static uint64 use_clock;
static uint64 epoch = 1;
static uint64 statement_start; /* the clock at the statement's first use; 0 between statements */
static uint64 longest_gap;

static inline Size
cache_limit(void)
{
	return (Size) cache_size_kb * 1024;
}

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
	entry->bytes = entry->buffer.capacity;
	if (entry->memory != NULL)
		entry->bytes += MemoryContextMemAllocated(entry->memory, true);
	entry->shelf->bytes += entry->bytes;
}

/* Frees an entry's data and keeps the record of its use. */
static void
release(BkCacheEntry *entry)
{
	if (entry->buffer.data != NULL)
		bk_buffer_give_back(entry->buffer);
	if (entry->memory != NULL)
		MemoryContextDelete(entry->memory);
	entry->buffer = (BkBuffer){0};
	entry->memory = NULL;
	entry->data = entry->decoded = entry->compressed = NULL;
	entry->decoder = NULL;
	entry->slice_cost = 0;
	recount_bytes(entry);
	move_to_shelf(entry, &remembered);
}

static void
shrink(BkShelf *shelf, Size limit)
{
	while (shelf->bytes > limit)
		release(oldest(shelf));
}

static void
end_statement(pg_attribute_unused() void *argument)
{
	shrink(&fresh, 0);
	shrink(&held, 0);
	shrink(&admitted, cache_limit());
	statement_start = longest_gap = 0;
	epoch++;
}

static void
on_transaction_event(pg_attribute_unused() XactEvent event, void *argument)
{
	end_statement(argument);
}

static void
on_subtransaction_event(SubXactEvent event, pg_attribute_unused() SubTransactionId own,
						pg_attribute_unused() SubTransactionId parent,
						pg_attribute_unused() void *argument)
{
	/* Its rows can now be vacuumed, and its locks are gone. */
	if (event == SUBXACT_EVENT_ABORT_SUB)
		epoch++;
}

static MemoryContextCallback message_callback; /* its function is set while it is registered */

static void
on_message_end(void *argument)
{
	message_callback.func = NULL;
	end_statement(argument);
}

/* A statement ends with its transaction, or when the server is done with the client's message. */
static void
begin_statement(void)
{
	if (MessageContext != NULL && message_callback.func == NULL)
	{
		message_callback.func = on_message_end;
		MemoryContextRegisterResetCallback(MessageContext, &message_callback);
	}
	statement_start = use_clock + 1;
}

/*
 * While this backend's xmin stands, vacuum keeps every value that it could see; and its own
 * TRUNCATE or rewrite starts a new command.
 */
static inline uint64
current_epoch(void)
{
	static CommandId command;
	static TransactionId xmin;
	CommandId current_command = GetCurrentCommandId(false);

	if (unlikely(command != current_command || xmin != MyProc->xmin))
	{
		command = current_command;
		xmin = MyProc->xmin;
		epoch++;
	}
	return epoch;
}

static bool
is_idle(BkShelf *shelf, uint64 ticks)
{
	return shelf->count > 0 &&
		   use_clock - oldest(shelf)->last_use >= Max(ticks, BK_CACHE_PROTECTED);
}

/* Lets go of what the statement has stopped using. */
static void
release_idle(void)
{
	while ((fresh.bytes > MAX_FRESH_BYTES || fresh.count > MAX_FRESH_VALUES) && is_idle(&fresh, 0))
		release(oldest(&fresh));
	while (is_idle(&held, HELD_PATIENCE * longest_gap))
		release(oldest(&held));
	while (remembered.count > MAX_REMEMBERED && is_idle(&remembered, 0))
	{
		BkCacheEntry *entry = oldest(&remembered);

		take_off_shelf(entry);
		hash_search(entries, &entry->key, HASH_REMOVE, NULL);
	}
}

/*
 * Makes room among the admitted, at the cost only of values that have been idle since before this
 * one's use in an earlier statement. So one scan evicts nothing, and a working set larger than the
 * cache keeps part of itself there instead of chasing its tail.
 */
static bool
make_room(const BkCacheEntry *entry)
{
	if (entry->bytes > cache_limit())
		return false;
	while (admitted.bytes + entry->bytes > cache_limit())
	{
		if (oldest(&admitted)->last_use >= entry->earlier_use)
			return false;
		release(oldest(&admitted));
	}
	return true;
}

/* Puts a loaded entry where its record of use says that it belongs. */
static void
promote(BkCacheEntry *entry)
{
	if (entry->reuse_gap == 0 && entry->earlier_use == 0)
		return;
	if (make_room(entry))
		move_to_shelf(entry, &admitted);
	else if (entry->shelf == &fresh && entry->reuse_gap > BK_CACHE_PROTECTED &&
			 held.bytes + entry->bytes <= Max(MAX_HELD_BYTES, cache_limit()))
		move_to_shelf(entry, &held);
}

static bool
is_current(BkCacheEntry *entry, const struct varlena *stored, Size size)
{
	BkToastIdentity identity;

	return entry->size == size && bk_toast_identify(stored, &identity) &&
		   bk_toast_same_identity(&identity, &entry->identity);
}

static BkCacheEntry *
find_entry(const BkCacheKey *key)
{
	bool found;

	if (entries == NULL)
	{
		HASHCTL shape = {.keysize = sizeof(BkCacheKey), .entrysize = sizeof(BkCacheEntry)};

		cache_memory =
			AllocSetContextCreate(TopMemoryContext, "bitkit cache", ALLOCSET_SMALL_SIZES);
		entries = hash_create("bitkit cache entries", 256, &shape, HASH_ELEM | HASH_BLOBS);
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
	if (statement_start == 0)
		begin_statement();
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
		/* Slices add up across statements only towards a load that could be kept. */
		if (entry->size > cache_limit())
			entry->slice_cost = 0;
	}
	entry->last_use = use_clock;
	move_to_shelf(entry, entry->shelf);
	latest = entry;
}

static pg_noinline BkCacheEntry *
use_entry(const BkCacheKey *key, struct varlena *stored)
{
	BkCacheEntry *entry = find_entry(key);
	Size size = toast_raw_datum_size(PointerGetDatum(stored)) - VARHDRSZ;

	if (entry->compressed != NULL)
	{
		if (VARSIZE(entry->compressed) != VARSIZE(stored) ||
			memcmp(entry->compressed, stored, VARSIZE(stored)) != 0)
			return NULL;
	}
	else if (entry->data != NULL && entry->epoch != current_epoch())
	{
		if (is_current(entry, stored, size))
			entry->epoch = epoch;
		else
			release(entry);
	}
	entry->size = size;
	record_use(entry);
	if (entry->data != NULL)
	{
		hits++;
		if (entry->shelf != &admitted)
			promote(entry);
	}
	release_idle();
	return entry;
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
		latest->reuse_gap > 0 && latest->epoch == current_epoch())
	{
		hits++;
		return latest;
	}
	return use_entry(&(BkCacheKey){pointer.va_toastrelid, pointer.va_valueid}, stored);
}

static void
load_uncompressed(BkCacheEntry *entry, struct varlena *stored)
{
	const BkBuffer buffer = bk_buffer_take(entry->size);

	PG_TRY();
	{
		bk_toast_read(stored, buffer.data, entry->size, &entry->identity);
	}
	PG_CATCH();
	{
		bk_buffer_give_back(buffer);
		PG_RE_THROW();
	}
	PG_END_TRY();
	entry->buffer = buffer;
	entry->data = buffer.data;
}

/* Memory joins an entry only once it is filled, so that an error frees it. */
static MemoryContext
enter_new_memory(void)
{
	return MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "bitkit cached value", ALLOCSET_SMALL_SIZES));
}

static void
keep_new_memory(BkCacheEntry *entry, MemoryContext caller)
{
	MemoryContext memory = MemoryContextSwitchTo(caller);

	MemoryContextSetParent(memory, entry->memory != NULL ? entry->memory : cache_memory);
	if (entry->memory == NULL)
		entry->memory = memory;
}

static void
load_compressed(BkCacheEntry *entry, struct varlena *stored)
{
	if (entry->key.table != InvalidOid)
		bk_toast_identify(stored, &entry->identity);

	MemoryContext caller = enter_new_memory();
	const char *data = VARDATA(detoast_attr(stored));

	if (entry->key.table == InvalidOid)
		entry->compressed = memcpy(palloc(VARSIZE(stored)), stored, VARSIZE(stored));
	keep_new_memory(entry, caller);
	entry->data = data;
}

void
bk_cache_load(BkCacheEntry *entry, struct varlena *stored)
{
	if (bk_toast_can_slice(stored))
		load_uncompressed(entry, stored);
	else
		load_compressed(entry, stored);
	misses++;
	entry->epoch = current_epoch();
	recount_bytes(entry);
	move_to_shelf(entry, &fresh);
	promote(entry);
}

void
bk_cache_decode(BkCacheEntry *entry, BkDecoder decode)
{
	MemoryContext caller = enter_new_memory();

	entry->decoded = decode(entry->data, entry->size);
	entry->decoder = decode;
	keep_new_memory(entry, caller);
	recount_bytes(entry);

	/* It was admitted at a smaller size. */
	if (entry->shelf == &admitted && admitted.bytes > cache_limit())
	{
		move_to_shelf(entry, &fresh);
		if (make_room(entry))
			move_to_shelf(entry, &admitted);
	}
}

void
bk_cache_count_miss(void)
{
	misses++;
}

BK_FUNCTION(bk_cache_stats)
{
	TupleDesc columns;
	Datum values[] = {Int64GetDatum(admitted.count), Int64GetDatum((int64) admitted.bytes),
					  Int64GetDatum(hits), Int64GetDatum(misses)};
	bool nulls[lengthof(values)] = {false};

	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));
}

static void
assign_cache_size(int kilobytes, pg_attribute_unused() void *extra)
{
	shrink(&admitted, (Size) kilobytes * 1024);
}

void
bk_cache_init(void)
{
	dlist_init(&remembered.entries);
	dlist_init(&fresh.entries);
	dlist_init(&held.entries);
	dlist_init(&admitted.entries);
	DefineCustomIntVariable(
		"bitkit.cache_size",
		"Memory that each backend uses to keep stored values between statements.",
		"0 keeps nothing. The cache changes speed, never an answer.", &cache_size_kb, cache_size_kb,
		0, MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, NULL, assign_cache_size, NULL);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}
