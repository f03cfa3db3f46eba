/* What the backend knows of one stored value, and the payload that it may hold for it. */
#ifndef BITKIT_STORAGE_ENTRY_H
#define BITKIT_STORAGE_ENTRY_H

#include "lib/ilist.h"

#include "storage/shared.h"
#include "storage/toast.h"

typedef const void *(*BkDecoder)(const char *data, Size size);

typedef struct BkCacheKey
{
	uint64 table; /* the TOAST table; 0 for a value that is compressed in line */
	uint64 value; /* the value id, or a hash of the compressed bytes */
} BkCacheKey;

typedef struct BkCacheEntry
{
	BkCacheKey key;
	Size size;
	const char *data; /* NULL unless loaded */
	BkDecoder decoder;
	const void *decoded;
	Size slice_cost; /* what slices have cost so far, in bytes fetched in bulk */

	/* Where `data` lives: in one of the first three. */
	char *buffer;
	BkSharedRef shared;
	MemoryContext memory; /* also holds `decoded` and `compressed` */
	bool is_borrowed;     /* whether it lives in `shared` */

	/* What proves that `data` is still the stored value. */
	BkToastIdentity identity;
	struct varlena *compressed; /* a copy of a value that is compressed in line */
	uint64 epoch;               /* in which it was last proved */

	/* The record of use, which cache.c keeps. */
	struct BkShelf *shelf;
	dlist_node link;
	Size bytes;
	uint64 last_use;    /* by the clock that ticks at each use */
	uint64 earlier_use; /* the last use in an earlier statement, or 0 */
	uint64 reuse_gap;   /* ticks between the last two uses in this statement, or 0 */
	int pins;
	struct BkPin *newest_pin;
} BkCacheEntry;

/* Fetches the payload, and moves it to the shared cache if that will have it. */
extern void bk_entry_fetch(BkCacheEntry *entry, struct varlena *stored);

/* Takes the payload from the shared cache. False if that has no current copy. */
extern bool bk_entry_borrow(BkCacheEntry *entry, const struct varlena *stored);

/* Whether a loaded payload is still there, and is still the stored value. One index probe. */
extern bool bk_entry_prove(BkCacheEntry *entry, const struct varlena *stored);

extern void bk_entry_decode(BkCacheEntry *entry, BkDecoder decode);
extern void bk_entry_unload(BkCacheEntry *entry);

/* The backend's own memory that a loaded entry takes. */
extern Size bk_entry_bytes(const BkCacheEntry *entry);

#endif
