/* bloom and counting_bloom values: a header, then the blocks. They are worked on as stored. */
#ifndef BITKIT_BLOOM_FILTER_H
#define BITKIT_BLOOM_FILTER_H

#include "bloom/census.h"
#include "common/expanded.h"
#include "storage/reader.h"

typedef struct BkBloom
{
	BkBloomShape shape;
	BkReader reader;
} BkBloom;

/* A filter that a PL/pgSQL variable holds, so that keys can be added to it without a copy. */
typedef struct BkExpandedBloom
{
	ExpandedObjectHeader header;
	bytea *value;
} BkExpandedBloom;

extern const ExpandedObjectMethods bk_expanded_bloom_methods;

static inline void
bk_bloom_open_reader(BkReader *reader, Datum datum)
{
	const BkExpandedBloom *expanded = bk_expanded_get(datum, &bk_expanded_bloom_methods);

	bk_reader_open(reader, unlikely(expanded != NULL) ? PointerGetDatum(expanded->value) : datum);
}

/* Reads the header alone. */
static inline void
bk_bloom_open(BkBloom *filter, Datum datum)
{
	bk_bloom_open_reader(&filter->reader, datum);
	memcpy(&filter->shape, bk_reader_slice(&filter->reader, 0, BK_BLOOM_HEADER_BYTES),
		   BK_BLOOM_HEADER_BYTES);
}

/* Reads the whole value, and returns its cells. */
extern const uint8 *bk_bloom_read(Datum datum, BkBloomShape *shape);

/* Raises 54000 if a filter of this shape does not fit in a value. */
extern void bk_bloom_check_size(const BkBloomShape *shape);

/* A value whose cells are left unset. */
extern bytea *bk_bloom_alloc(const BkBloomShape *shape);

/* A value with a copy of `cells`, or an empty one if that is NULL. */
extern bytea *bk_bloom_make(const BkBloomShape *shape, const uint8 *cells);

/* The same, as an expanded value. */
extern BkExpandedBloom *bk_bloom_make_expanded(const BkBloomShape *shape, const uint8 *cells);

static inline uint8 *
bk_bloom_cells(bytea *value)
{
	return (uint8 *) VARDATA(value) + BK_BLOOM_HEADER_BYTES;
}

/* A sentence on what is wrong with a payload from outside, or NULL. */
extern const char *bk_bloom_fault(const char *data, Size size, BkBloomKind kind);

#endif
