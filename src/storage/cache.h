/* The backend's memory of the values that it has fetched. Types use it through reader.h. */
#ifndef BITKIT_STORAGE_CACHE_H
#define BITKIT_STORAGE_CACHE_H

#include "lib/ilist.h"

#include "storage/buffer.h"
#include "storage/toast.h"

/* The values opened last are never released, so a call may work on this many at once. */
#define BK_CACHE_PROTECTED 4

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

	/* The rest is private to cache.c. */
	struct BkShelf *shelf;
	dlist_node link;
	BkBuffer buffer;      /* holds `data` of an uncompressed value */
	MemoryContext memory; /* holds everything else */
	Size bytes;
	uint64 last_use;    /* by the clock that ticks at each use */
	uint64 earlier_use; /* the last use in an earlier statement, or 0 */
	uint64 reuse_gap;   /* ticks between the last two uses in this statement, or 0 */
	uint64 epoch;       /* in which `data` was last known to be current */
	BkToastIdentity identity;
	struct varlena *compressed; /* proves the entry of a value compressed in line */
} BkCacheEntry;

/*
 * Records a use of a value that is on disk or compressed. If the entry has data, it is current.
 * NULL means that the value has to be read without the cache.
 */
extern BkCacheEntry *bk_cache_use(struct varlena *stored);

extern void bk_cache_load(BkCacheEntry *entry, struct varlena *stored);
extern void bk_cache_decode(BkCacheEntry *entry, BkDecoder decode);
extern void bk_cache_count_miss(void);
extern void bk_cache_init(void);

#endif
