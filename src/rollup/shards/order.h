/* Orders, which take a command from the coordinator to every shard of a table. See README.md. */
#ifndef BITKIT_ROLLUP_SHARDS_ORDER_H
#define BITKIT_ROLLUP_SHARDS_ORDER_H

#define BK_SHARD_ROLLUP_PREFIX "bitkit_shard_"

typedef enum BkShardAction
{
	BK_SHARD_CREATE, /* an empty rollup, unless the shard has one that can be mended */
	BK_SHARD_MEND,
	BK_SHARD_REBUILD,
	BK_SHARD_COMPACT,
	BK_SHARD_PRUNE, /* drops the rollups that are not named */
	BK_SHARD_ACTIONS
} BkShardAction;

/* Objects go by name, since each node has its own OIDs. */
typedef struct BkOrder
{
	BkShardAction action;
	const char *rollups; /* an id, or for BK_SHARD_PRUNE any number, with commas between them */
	const char *schema;
	const char *owner;
	const char *query_head; /* up to the name of the table */
	const char *query_tail; /* from its alias on */

	/* Set as it is received. */
	Oid shard;
	int64 shard_id;
} BkOrder;

/* The current user must own the table, and be able to create objects in the order's schema. */
extern void bk_send_order(Oid table, const BkOrder *order);

/* NULL unless the statistics object is an order that has reached a shard. */
extern BkOrder *bk_receive_order(Oid statistics);

#endif
