/* What the commands on a rollup do on the coordinator, when its table is a Citus table. */
#ifndef BITKIT_ROLLUP_SHARDS_COORDINATOR_H
#define BITKIT_ROLLUP_SHARDS_COORDINATOR_H

#include "rollup/define/rollup.h"
#include "rollup/shards/order.h"

/* Raises 0A000 for what shards could not keep exact. */
extern void bk_require_shardable(const BkRollupQuery *query);

/*
 * Locks a Citus table against everybody, and does nothing to another. A query locks the table
 * before its rollups' relations, so this must come before those are locked.
 */
extern void bk_lock_out_citus_queries(Oid table);

/* Gives each shard that lacks one an empty rollup. Writers wait until the commit. */
extern void bk_create_shard_rollups(Oid view);

/* For BK_SHARD_MEND, BK_SHARD_REBUILD and BK_SHARD_COMPACT. */
extern void bk_order_shards(Oid view, BkShardAction action);

/*
 * Drops the shards' rollups that no rollup of the table has any more. `schema` is one in which the
 * current user may create objects. If some are expected, the table is locked against everybody.
 */
extern void bk_prune_shard_rollups(Oid table, Oid schema, bool expects_some);

#endif
