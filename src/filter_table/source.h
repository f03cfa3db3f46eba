/* A column whose values are the keys of a filter table. */
#ifndef BITKIT_FILTER_TABLE_SOURCE_H
#define BITKIT_FILTER_TABLE_SOURCE_H

#include "catalog/pg_type.h"
#include "nodes/pg_list.h"
#include "utils/snapshot.h"

#include "common/keys.h"
#include "scan/read/batch.h"

typedef struct BkKeySource
{
	Oid table;
	AttrNumber column;
	Oid base_type; /* beneath any domains */
	BkKeyType key_type;
} BkKeySource;

/* Its key type is BK_KEY_NONE unless equal values of the column always make equal keys. */
extern BkKeySource bk_key_source(Oid table, AttrNumber column);

/* The same, but it raises 42804. */
extern BkKeySource bk_require_key_source(Oid table, AttrNumber column);

/* The BkKeySources that one of the tables under them has, with its own column numbers. */
extern List *bk_sources_in_leaf(const List *sources, Oid leaf);

static inline uint64
bk_source_hash(const BkKeySource *source, Datum value)
{
	if (source->key_type == BK_KEY_INTEGER)
		value = bk_sign_extend(value, source->base_type == INT2OID   ? 2
									  : source->base_type == INT4OID ? 4
																	 : 8);
	return bk_key_hash(source->key_type, value);
}

/* Returns how many it wrote. It leaves out NULLs, and the keys that `old_rows`, if given, has too.
 */
extern int bk_hash_rows(const BkKeySource *source, const BkBatch *rows, const BkBatch *old_rows,
						uint64 *hashes);

/* Returns false to end the scan. */
typedef bool (*BkHashSink)(const uint64 *hashes, int count, void *argument);

/* Reads the keys of these leaves. It checks no privilege, and takes no predicate lock. */
extern void bk_scan_keys(const List *sources, const List *leaves, Snapshot snapshot,
						 BkHashSink sink, void *argument);

#endif
