/* Which fetched values a backend keeps, and for how long. Types use it through reader.h. */
#ifndef BITKIT_STORAGE_CACHE_H
#define BITKIT_STORAGE_CACHE_H

#include "storage/entry.h"

typedef struct BkCacheStats
{
	int64 entries;
	int64 bytes;
	int64 hits;
	int64 misses;
} BkCacheStats;

/*
 * Records a use of a value that is on disk or compressed, and pins its entry until the current
 * memory context ends. If the entry has data, the data is current. NULL means that the value has
 * to be read without the cache.
 */
extern BkCacheEntry *bk_cache_use(struct varlena *stored);

/* For BK_PROBING() in reader.h. A probe that an error cut short is ended by the rollback. */
extern void bk_cache_begin_probe(void);
extern void bk_cache_end_probe(void);

extern void bk_cache_load(BkCacheEntry *entry, struct varlena *stored);
extern void bk_cache_decode(BkCacheEntry *entry, BkDecoder decode);
extern void bk_cache_count_miss(void);

/* Sets how many bytes are kept between statements, and how many more within one. */
extern void bk_cache_set_limits(Size between_statements, Size within_statement);

/* Forgets every value that is not pinned, and gives the memory back to the system. */
extern void bk_cache_discard(void);

/* Called by statement.c. */
extern void bk_cache_end_statement(void);

extern BkCacheStats bk_cache_stats_now(void);

#endif
