/* What rollups do about commands on their own relations. It runs as a superuser. */
#include "prelude.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "commands/extension.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat/citus.h"
#include "follow/links.h"
#include "rollup/commands/events.h"
#include "rollup/commands/relations.h"
#include "rollup/shards/coordinator.h"
#include "server/catalog.h"

static bool
is_senders(Oid relation)
{
	return has_privs_of_role(GetOuterUserId(), bk_relation_owner(relation));
}

/* A shared dictionary moves with the last of its rollups. */
static bool
all_agree(const List *views, Oid (*property)(Oid relation), Oid wanted)
{
	ListCell *item;

	foreach (item, views)
		if (property(lfirst_oid(item)) != wanted)
			return false;
	return true;
}

static void
move_to_schema(Oid relation, Oid schema)
{
	Relation table = relation_open(relation, AccessExclusiveLock);

	AlterTableNamespaceInternal(table, get_rel_namespace(relation), schema, new_object_addresses());
	relation_close(table, NoLock);
}

static void
follow_view(Oid view)
{
	const BkRollup *rollup = bk_rollup_if_any(view);
	ListCell *item;

	foreach (item, rollup != NULL ? bk_helper_relations(rollup) : NIL)
	{
		Oid helper = lfirst_oid(item), owner = bk_relation_owner(view),
			schema = get_rel_namespace(view);
		List *views = bk_guarding_views(helper);

		if (!list_member_oid(views, view) || !is_senders(helper))
			continue;
		if (get_rel_namespace(helper) != schema && all_agree(views, get_rel_namespace, schema))
			move_to_schema(helper, schema);
		CommandCounterIncrement();
		if (bk_relation_owner(helper) != owner && all_agree(views, bk_relation_owner, owner))
			ATExecChangeOwner(helper, owner, true, AccessExclusiveLock);
		CommandCounterIncrement();
	}
}

static bool
is_named(const BkDroppedTrigger *trigger, const char *prefix)
{
	return !trigger->is_named && strncmp(trigger->name, prefix, strlen(prefix)) == 0;
}

static bool
was_dropped(const List *triggers, const char *prefix, Oid table)
{
	ListCell *item;

	foreach (item, triggers)
		if (is_named(lfirst(item), prefix) && ((BkDroppedTrigger *) lfirst(item))->table == table)
			return true;
	return false;
}

/* A link that goes while its parts stay has lost its source. */
static bool
may_lose_history(const List *triggers, const BkDroppedTrigger *guard)
{
	if (OidIsValid(guard->table))
		return was_dropped(triggers, BK_LINK_NAME, guard->table) ||
			   bk_indexes_of(guard->table) == NIL;
	return !OidIsValid(get_namespace_oid(guard->schema, true)) ||
		   was_dropped(triggers, "bitkit_insert", InvalidOid);
}

/* The link of a rollup whose view has been dropped still names its table. */
static void
prune_shards(Oid orphan)
{
	ListCell *item;

	foreach (item, bk_links_on(orphan))
	{
		Oid table = ((BkLink *) lfirst(item))->source;

		if (!bk_is_citus_table(table) || !is_senders(table))
			continue;

		BkRoleSwitch role = bk_enter_role(GetOuterUserId());

		bk_prune_shard_rollups(table, get_rel_namespace(orphan), true);
		bk_leave_role(role);
	}
}

/* In TopTransactionContext. */
static List *spared;

static void
drop_spared(XactEvent event, pg_attribute_unused() void *argument)
{
	List *relations = spared;

	spared = NIL;
	if (relations == NIL || (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	bk_drop_unused(relations);
	PopActiveSnapshot();
}

/*
 * Citus's alter_distributed_table() and its kin drop a table with its views, and create them again.
 * So what a function orphans gets until the commit to find its view.
 */
static bool
spare_for_citus(const List *orphans)
{
	static bool is_registered;

	if (orphans == NIL || ActivePortal == NULL || ActivePortal->commandTag != CMDTAG_SELECT ||
		!OidIsValid(get_extension_oid("citus", true)) || bk_serves_citus())
		return false;
	if (!is_registered)
		RegisterXactCallback(drop_spared, NULL);
	is_registered = true;

	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	spared = list_concat(spared, orphans);
	MemoryContextSwitchTo(caller);
	return true;
}

/* The guards go with the view, so that is how the relations behind it are found. */
static void
follow_drop(const List *triggers)
{
	List *orphans = NIL;
	ListCell *item;

	foreach (item, triggers)
	{
		const BkDroppedTrigger *trigger = lfirst(item);

		if (is_named(trigger, BK_HISTORY_GUARD_NAME) && !may_lose_history(triggers, trigger))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("cannot drop a rollup that keeps history"),
					errdetail("The command would drop \"%s\", or the view that reads it.",
							  trigger->table_name),
					errhint("Call bitkit_rollup_drop() with discard_history => true first."));
		if ((is_named(trigger, BK_HISTORY_GUARD_NAME) || is_named(trigger, BK_GUARD_NAME)) &&
			OidIsValid(trigger->table) &&
			(is_senders(trigger->table) || was_dropped(triggers, BK_LINK_NAME, trigger->table)))
			orphans = list_append_unique_oid(orphans, trigger->table);
	}
	foreach (item, orphans)
		prune_shards(lfirst_oid(item));
	if (!spare_for_citus(orphans))
		bk_drop_unused(orphans);
}

const BkDdlListener bk_rollup_listener = {follow_view, follow_drop};
