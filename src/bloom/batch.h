/* Probing a native filter with many keys at once. */
#ifndef BITKIT_BLOOM_BATCH_H
#define BITKIT_BLOOM_BATCH_H

#include "bloom/shape.h"

/* Sets each result to BoolGetDatum() of whether that hash may be present. */
extern void bk_bloom_probe_hashes(const BkBloomShape *shape, const uint8 *cells,
								  const uint64 *hashes, Size count, Datum *results);

#endif
