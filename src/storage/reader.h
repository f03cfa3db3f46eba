/*
 * The read path that every type shares: the payload of a varlena, wherever it lives.
 *
 * What a reader returns is read-only and has no alignment. Opening a value pins it, and the pin's
 * owner is the current memory context: the value stays in memory until that context is reset or
 * deleted, as if it had been detoasted there. So a function may open any number of values, but a
 * loop over values needs a context for each round, and must not open them in an aggregate's
 * long-lived context. Comparison and hash functions use BK_IN_SCRATCH().
 */
#ifndef BITKIT_STORAGE_READER_H
#define BITKIT_STORAGE_READER_H

#include "storage/cache.h"
#include "storage/scratch.h"

/*
 * Evaluates a boolean lookup that a join may run for every row. The lookup itself owns the pin on a
 * value that the last one used too, since a pin in the row's memory context would cost more than
 * the lookup. Uses of it must not nest.
 */
#define BK_PROBING(expression)                                                                     \
	({                                                                                             \
		bk_cache_begin_probe();                                                                    \
		bool bk_probe_result = (expression);                                                       \
		bk_cache_end_probe();                                                                      \
		bk_probe_result;                                                                           \
	})

typedef struct BkReader
{
	const char *data; /* the payload, or NULL while it is not in memory */
	Size size;        /* of the payload; known without reading it */
	struct varlena *stored;
	BkCacheEntry *entry; /* NULL for a value that needs no fetching */
} BkReader;

extern void bk_reader_open_toasted(BkReader *reader, struct varlena *stored);
extern const char *bk_reader_load(BkReader *reader);
extern const char *bk_reader_fetch_slice(BkReader *reader, Size offset, Size length);

/* Reads nothing yet. An expanded datum is flattened, so look for one of your own kind first. */
static inline void
bk_reader_open(BkReader *reader, Datum datum)
{
	struct varlena *stored = (struct varlena *) DatumGetPointer(datum);

	if (VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored))
		bk_reader_open_toasted(reader, stored);
	else
		*reader = (BkReader){.data = VARDATA_ANY(stored), .size = VARSIZE_ANY_EXHDR(stored)};
}

static inline const char *
bk_reader_whole(BkReader *reader)
{
	return reader->data != NULL ? reader->data : bk_reader_load(reader);
}

/* Part of the payload, fetched alone while that is the cheaper way. It must lie inside. */
static inline const char *
bk_reader_slice(BkReader *reader, Size offset, Size length)
{
	if (likely(reader->data != NULL && offset + length <= reader->size))
		return reader->data + offset;
	return bk_reader_fetch_slice(reader, offset, length);
}

/*
 * What `decode` makes of the whole payload. It allocates in the current memory context, may point
 * into the payload, and runs once for as long as the value stays in memory.
 */
extern const void *bk_reader_decoded(BkReader *reader, BkDecoder decode);

#endif
