/* Carrying out an order on one shard. */
#include "prelude.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "follow/capture.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "rollup/commands/create.h"
#include "rollup/commands/manage.h"
#include "rollup/commands/refresh.h"
#include "rollup/define/settings.h"
#include "rollup/shards/order.h"
#include "server/catalog.h"
#include "server/sql.h"

static const char *
rollup_name(const BkOrder *order)
{
	return psprintf(BK_SHARD_ROLLUP_PREFIX "%s_" INT64_FORMAT, order->rollups, order->shard_id);
}

/* It may be in any schema, since the coordinator's view may have moved. */
static BkRollup *
find_rollup(const BkOrder *order)
{
	ListCell *item;

	foreach (item, bk_rollups_using(order->shard))
		if (strcmp(get_rel_name(((BkRollup *) lfirst(item))->view), rollup_name(order)) == 0)
			return lfirst(item);
	return NULL;
}

/* Whoever owns the shard could drop it too, with CASCADE. */
static void
drop(const BkRollup *rollup)
{
	BkRoleSwitch role = bk_enter_role(rollup->follower.owner);

	bk_drop_rollup(rollup);
	bk_leave_role(role);
	CommandCounterIncrement();
}

/* Queries reach a worker in sessions that have its default settings. */
static List *
default_settings_for(Query *query)
{
	int level = NewGUCNestLevel();

	bk_set_for_role("search_path", GetConfigOptionResetString("search_path"));

	List *settings = bk_settings_for(query);

	AtEOXact_GUC(false, level);
	return settings;
}

static void
create(const BkOrder *order)
{
	Oid owner = get_role_oid(order->owner, false);
	const BkRollup *old = find_rollup(order);

	if (old != NULL && old->follower.owner == owner)
		return;
	if (!has_privs_of_role(GetUserId(), owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must have the privileges of role \"%s\"", order->owner));
	if (old != NULL)
		drop(old);

	BkRoleSwitch role = bk_enter_role(owner);
	int level = bk_begin_exact_text();
	BkDesign design = bk_design(
		psprintf("%s%s%s", order->query_head, bk_relation_sql(order->shard), order->query_tail),
		BK_FOLLOWS_ALL, owner);

	bk_end_exact_text(level);
	design.settings = default_settings_for(design.query->tree);
	level = bk_begin_exact_text();
	bk_create_rollup(&design, get_namespace_oid(order->schema, false), rollup_name(order), false);
	bk_end_exact_text(level);
	bk_leave_role(role);
}

static bool
is_live(Oid view)
{
	BkRollup *rollup = bk_lock_rollup(view, AccessShareLock);
	Snapshot latest = RegisterSnapshot(GetLatestSnapshot());
	bool has_problem = bk_prove(&rollup->follower, latest, BK_STAMPS_ONLY)->problem.text != NULL;

	UnregisterSnapshot(latest);
	return !has_problem;
}

static void
prune(const BkOrder *order)
{
	const char *kept = psprintf(",%s,", order->rollups);
	ListCell *item;

	foreach (item, bk_rollups_using(order->shard))
	{
		Oid view = ((BkRollup *) lfirst(item))->view;
		const char *name = get_rel_name(view);

		if (strncmp(name, BK_SHARD_ROLLUP_PREFIX, strlen(BK_SHARD_ROLLUP_PREFIX)) != 0)
			continue;
		name += strlen(BK_SHARD_ROLLUP_PREFIX);
		if (strstr(kept, psprintf(",%.*s,", (int) strcspn(name, "_"), name)) == NULL)
			drop(bk_rollup(view));
	}
}

/* A shard that has moved since the rollups were created has none, and is left for the next time. */
static void
maintain(const BkOrder *order)
{
	const BkRollup *rollup = find_rollup(order);

	if (rollup == NULL)
		return;
	bk_require_ownership(rollup->view);
	if (order->action == BK_SHARD_COMPACT)
		(void) bk_compact_rollup(rollup->view);
	else if (order->action == BK_SHARD_REBUILD || !is_live(rollup->view))
		bk_fill_shard_rollup(rollup->view);
}

BK_FUNCTION(bk_bitkit_obey_order)
{
	const BkOrder *order = bk_receive_order(PG_GETARG_OID(0));

	if (order == NULL)
		PG_RETURN_VOID();
	PreventCommandIfReadOnly("bitkit_obey_order()");
	bk_require_ownership(order->shard);
	bk_write_captured_rows();
	if (order->action == BK_SHARD_CREATE)
		create(order);
	else if (order->action == BK_SHARD_PRUNE)
		prune(order);
	else
		maintain(order);
	PG_RETURN_VOID();
}
