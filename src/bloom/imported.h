/* Where Parquet and Guava put a key's bits. docs/reference/bloom-format.md has the formulas. */
#ifndef BITKIT_BLOOM_IMPORTED_H
#define BITKIT_BLOOM_IMPORTED_H

#include "bloom/shape.h"

/* Parquet uses only the first half. */
typedef struct BkImportedHash
{
	uint64 first;
	uint64 second;
} BkImportedHash;

/* False for an integer that is too large for a filter of 32-bit keys, and so cannot be in it. */
extern bool bk_imported_hash(const BkBloomShape *shape, Datum key, BkImportedHash *hash);

/* Bit `index` of the key's `shape->hashes`, counted from the start of the cells. */
extern uint64 bk_imported_bit(const BkBloomShape *shape, BkImportedHash hash, uint32 index);

extern void bk_imported_add(const BkBloomShape *shape, uint8 *cells, const BkImportedHash *hashes,
							Size count);

#endif
