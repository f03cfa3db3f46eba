/* The keys that this transaction has added to filter tables, and has yet to write. */
#ifndef BITKIT_FILTER_TABLE_DEFERRED_H
#define BITKIT_FILTER_TABLE_DEFERRED_H

#include "filter_table/kind.h"

/* Called while the module loads. */
extern void bk_deferred_init(void);

/* `are_own` if they come from no attached table. Only such keys have their type checked at once. */
extern void bk_deferred_add(Oid table, BkKeyType key_type, bool are_own, const uint64 *hashes,
							Size count);

extern void bk_deferred_write(Oid table);
extern bool bk_has_deferred_own_keys(Oid table);

/* Says that the transaction has written keys, relying on rows that its snapshot may not see. */
extern void bk_note_written(Oid table);
extern bool bk_has_written(Oid table);

/* These two also cover the rows that a statement which is still running has added to a source. */
extern void bk_probe_unwritten(BkFilter *filter, const uint64 *hashes, Size count, bool *found);
extern uint64 *bk_list_unwritten(BkFilter *filter, Size *count); /* sorted */

#endif
