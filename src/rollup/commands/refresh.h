/* Filling and mending rollups. */
#ifndef BITKIT_ROLLUP_COMMANDS_REFRESH_H
#define BITKIT_ROLLUP_COMMANDS_REFRESH_H

#include "rollup/define/rollup.h"

/* For a rollup with new relations: writes what shows later that they are the same ones. */
extern void bk_anchor_rollup(Oid view);

/* Does that, has its table's rows captured, and fills it if asked. */
extern void bk_start_rollup(Oid view, bool fills);

/* Fills or mends the rollup of a shard, in a transaction that only the coordinator can commit. */
extern void bk_fill_shard_rollup(Oid view);

/* Raises 55000 if it has lost history. */
extern void bk_require_history(BkRollup *rollup);

#endif
