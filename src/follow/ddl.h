/* Following the commands that change tables without firing their row triggers. */
#ifndef BITKIT_FOLLOW_DDL_H
#define BITKIT_FOLLOW_DDL_H

#include "nodes/pg_list.h"

#include "follow/follower.h"

typedef struct BkDroppedTrigger
{
	const char *name;
	Oid table;     /* InvalidOid if that was dropped too */
	bool is_named; /* by the command, and not reached by a cascade */
	const char *schema;
	const char *table_name;
} BkDroppedTrigger;

/*
 * What a kind of follower does about its own relations, before all followers are checked. These run
 * as a superuser, so they must enter a role before they run anything that users define.
 */
typedef struct BkDdlListener
{
	void (*after_change)(Oid relation);
	void (*after_drop)(const List *triggers);
} BkDdlListener;

/* Called while the module loads. */
extern void bk_listen_to_ddl(BkDdlListener listener);

/* Whether the table, or one above it, has become a partition or a chunk in this transaction. */
extern bool bk_was_attached_by_this_transaction(Oid table);

/* Starts to capture a new leaf, and gives its rows to the follower, which it returns locked. */
extern BkFollower *bk_add_leaf(BkFollower *follower, Oid leaf);

/* Tells a follower of the leaves that it has records of, and no longer has. */
extern void bk_remove_old_leaves(BkFollower *follower);

#endif
