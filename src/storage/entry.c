/* Loading and freeing the payload of a cache entry. When to do so is decided in cache.c. */
#include "prelude.h"

#include "access/detoast.h"

#include "storage/buffer.h"
#include "storage/entry.h"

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
	static MemoryContext cache_memory;

	if (cache_memory == NULL)
		cache_memory =
			AllocSetContextCreate(TopMemoryContext, "bitkit cache", ALLOCSET_SMALL_SIZES);

	MemoryContext memory = MemoryContextSwitchTo(caller);

	MemoryContextSetParent(memory, entry->memory != NULL ? entry->memory : cache_memory);
	if (entry->memory == NULL)
		entry->memory = memory;
}

static void
fetch_uncompressed(BkCacheEntry *entry, struct varlena *stored)
{
	char *const buffer = bk_buffer_alloc(entry->size);

	PG_TRY();
	{
		bk_toast_read(stored, buffer, entry->size, &entry->identity);
	}
	PG_CATCH();
	{
		pfree(buffer);
		PG_RE_THROW();
	}
	PG_END_TRY();
	entry->buffer = buffer;
	entry->data = buffer;
}

static void
fetch_compressed(BkCacheEntry *entry, struct varlena *stored)
{
	if (entry->key.table != InvalidOid)
		entry->identity = bk_toast_identify(stored);

	MemoryContext caller = enter_new_memory();
	const char *data = VARDATA(detoast_attr(stored));

	if (entry->key.table == InvalidOid)
		entry->compressed = memcpy(palloc(VARSIZE(stored)), stored, VARSIZE(stored));
	keep_new_memory(entry, caller);
	entry->data = data;
}

static void
free_private_memory(BkCacheEntry *entry)
{
	if (entry->buffer != NULL)
		pfree(entry->buffer);
	if (entry->memory != NULL)
		MemoryContextDelete(entry->memory);
	entry->buffer = NULL;
	entry->memory = NULL;
}

static BkSharedKey
shared_key(const BkCacheEntry *entry)
{
	return (BkSharedKey){MyDatabaseId, (Oid) entry->key.table, (Oid) entry->key.value};
}

static void
use_shared_copy(BkCacheEntry *entry)
{
	entry->data = bk_shared_data(&entry->shared);
	entry->is_borrowed = true;
}

void
bk_entry_fetch(BkCacheEntry *entry, struct varlena *stored)
{
	Assert(entry->data == NULL && entry->memory == NULL);
	entry->identity = (BkToastIdentity){0};
	if (bk_toast_can_slice(stored))
		fetch_uncompressed(entry, stored);
	else
		fetch_compressed(entry, stored);

	if (entry->identity.is_shareable && bk_shared_offer(&entry->shared, shared_key(entry),
														&entry->identity, entry->data, entry->size))
	{
		free_private_memory(entry);
		use_shared_copy(entry);
	}
}

bool
bk_entry_borrow(BkCacheEntry *entry, const struct varlena *stored)
{
	Assert(entry->data == NULL);
	if (entry->key.table == InvalidOid || !bk_shared_find(&entry->shared, shared_key(entry)))
		return false;

	entry->identity = bk_toast_identify(stored);
	if (!bk_shared_matches(&entry->shared, &entry->identity, entry->size))
	{
		bk_shared_unpin(&entry->shared);
		return false;
	}
	use_shared_copy(entry);
	return true;
}

bool
bk_entry_prove(BkCacheEntry *entry, const struct varlena *stored)
{
	BkToastIdentity identity = bk_toast_identify(stored);

	return bk_toast_same_identity(&identity, &entry->identity) &&
		   (!entry->is_borrowed || bk_shared_pin(&entry->shared));
}

void
bk_entry_decode(BkCacheEntry *entry, BkDecoder decode)
{
	MemoryContext caller = enter_new_memory();
	const void *decoded = decode(entry->data, entry->size);

	keep_new_memory(entry, caller);
	entry->decoded = decoded;
	entry->decoder = decode;
}

void
bk_entry_unload(BkCacheEntry *entry)
{
	Assert(entry->pins == 0);
	free_private_memory(entry);
	bk_shared_unpin(&entry->shared);
	entry->data = entry->decoded = entry->compressed = NULL;
	entry->decoder = NULL;
	entry->is_borrowed = false;
	entry->slice_cost = 0;
}

Size
bk_entry_bytes(const BkCacheEntry *entry)
{
	if (entry->data == NULL)
		return 0;
	return sizeof(BkCacheEntry) + (entry->buffer != NULL ? entry->size : 0) +
		   (entry->memory != NULL ? MemoryContextMemAllocated(entry->memory, true) : 0);
}
