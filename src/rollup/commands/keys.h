/* Which keys of a dictionary rollups still need. */
#ifndef BITKIT_ROLLUP_COMMANDS_KEYS_H
#define BITKIT_ROLLUP_COMMANDS_KEYS_H

#include "nodes/pg_list.h"

/* Called while the module loads. */
extern void bk_rollup_keys_init(void);

/* Deletes the unneeded keys of these private dictionaries, unless writers stay open for long. */
extern void bk_free_keys_at_commit(const List *dictionaries);

#endif
