/* What the coordinator's bitkit_rollups shows of the shards' rollups, as far as it is committed. */
#ifndef BITKIT_ROLLUP_SHARDS_STATUS_H
#define BITKIT_ROLLUP_SHARDS_STATUS_H

#include "rollup/define/rollup.h"

/* Sentences on the shards that lack their rollup, or NULL. */
extern const char *bk_shards_problem(const BkRollup *rollup);

/* The sum of one of that view's columns over the shards. */
extern int64 bk_shards_total(const BkRollup *rollup, const char *column);

/* A coordinator may have shards too. Users are not shown their rollups there. */
extern List *bk_without_shard_rollups(List *rollups);

#endif
