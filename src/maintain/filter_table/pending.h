/* The keys that this transaction has added to filter tables, and has yet to write. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_PENDING_H
#define BITKIT_MAINTAIN_FILTER_TABLE_PENDING_H

#include "maintain/filter_table/table.h"

typedef struct BkPendingKeys BkPendingKeys;

/* Checks that the caller may add such keys. The result lasts until other code has run. */
extern BkPendingKeys *bk_pending_open(Oid table, BkKeyType key_type);

extern void bk_pending_add(BkPendingKeys *pending, const uint64 *hashes, Size count);

extern bool bk_pending_has(Oid table, uint64 hash);

/* All the pending hashes of a table, sorted. */
extern uint64 *bk_pending_list(Oid table, Size *count);

#endif
