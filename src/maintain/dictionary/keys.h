/* Finding and inserting a dictionary's keys. `key` is of the dictionary's type, and detoasted. */
#ifndef BITKIT_MAINTAIN_DICTIONARY_KEYS_H
#define BITKIT_MAINTAIN_DICTIONARY_KEYS_H

#include "utils/snapshot.h"

#include "maintain/dictionary/table.h"

/* The key's number under an MVCC snapshot or SnapshotSelf. Never waits. */
extern bool bk_dictionary_find(const BkDictionary *dictionary, Relation table, Datum key,
							   Snapshot snapshot, int32 *id);

/*
 * The number of a key that was just found to be absent. If another transaction is inserting the
 * same key, this waits for it as a unique index does, and then takes its number.
 */
extern int32 bk_dictionary_insert(const BkDictionary *dictionary, Relation table, Datum key);

#endif
