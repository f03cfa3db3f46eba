/* The keys that this transaction has added to filter tables, and has yet to write. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_DEFERRED_H
#define BITKIT_MAINTAIN_FILTER_TABLE_DEFERRED_H

#include "maintain/filter_table/table.h"

typedef struct BkDeferredKeys BkDeferredKeys;

/*
 * Checks that the current user has `rights` and that the table takes such keys. They will be
 * written as that user. The result lasts until other code has run.
 */
extern BkDeferredKeys *bk_deferred_open(Oid table, BkKeyType key_type, AclMode rights);

extern void bk_deferred_add(BkDeferredKeys *batch, const uint64 *hashes, Size count);

/* Sets found[i] where hashes[i] is among the table's deferred keys. */
extern void bk_deferred_probe(Oid table, const uint64 *hashes, Size count, bool *found);

/* All the deferred hashes of a table, sorted. */
extern uint64 *bk_deferred_list(Oid table, Size *count);

#endif
