/* Following, or marking a gap after, the commands that bypass row triggers. */
#include "prelude.h"

#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "commands/tablecmds.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "maintain/catalog.h"
#include "maintain/rollup/bulk.h"
#include "maintain/rollup/check.h"
#include "maintain/rollup/errors.h"
#include "maintain/rollup/events.h"
#include "maintain/rollup/manage.h"
#include "maintain/rollup/marks.h"
#include "maintain/rollup/triggers.h"

/* A rollup that is being restored has no triggers yet, and is left alone. */
static bool
is_complete(const BkRollup *rollup)
{
	return bk_guarded_view(rollup->parts) == rollup->view &&
		   bk_relation_owner(rollup->parts) == rollup->owner &&
		   bk_relation_owner(rollup->marks) == rollup->owner;
}

static void
follow_tables(void *argument)
{
	const List *view_and_tables = argument;

	bk_refill(linitial_oid(view_and_tables), list_copy_tail(view_and_tables, 1));
}

static void
add_partition(BkRollup *rollup, Oid partition)
{
	List *tables = bk_table_tree(partition);
	const char *fault = bk_rights_fault(rollup);
	ListCell *item;

	if (fault != NULL)
	{
		bk_mark_gap(rollup, fault);
		return;
	}
	bk_require_followable(rollup, tables);
	bk_install_triggers(rollup, tables);
	foreach (item, tables)
		if (bk_has_mark(rollup, BK_MARK_DETACHED, lfirst_oid(item)))
		{
			bk_mark_gap(rollup, psprintf("\"%s\" was attached again, and only some of its rows may "
										 "have been counted.",
										 get_rel_name(lfirst_oid(item))));
			return;
		}
	bk_name_rollup_in_errors(rollup->view, follow_tables, lcons_oid(rollup->view, tables));
}

/* Readers already pass over these parts, so this only frees their space. */
static void
delete_parts(const BkRollup *rollup, Oid partition)
{
	BkParts parts;

	bk_parts_open(&parts, rollup->view);
	bk_sweep(&parts, (BkPartFilter){.by_partition = true, .partition = partition}, NULL, NULL);
	bk_parts_close(&parts);
}

static void
remove_partitions(BkRollup *rollup)
{
	List *strays =
		list_difference_oid(bk_relations_with_triggers(rollup),
							list_concat(bk_rollup_relations(rollup), bk_tables_of(rollup)));
	ListCell *item;

	bk_drop_triggers(rollup, strays);
	foreach (item, strays)
		if (rollup->mode == BK_KEEP)
			bk_mark(rollup, BK_MARK_DETACHED, lfirst_oid(item));
		else
			delete_parts(rollup, lfirst_oid(item));
}

static void
check_triggers(BkRollup *rollup, const BkDdl *change)
{
	List *own = list_concat(bk_rollup_relations(rollup), bk_tables_of(rollup));
	List *tree = bk_table_tree(change->object);
	const char *fault =
		bk_trigger_fault(rollup, list_difference_oid(tree, list_difference_oid(tree, own)),
						 change->dropped_trigger != NULL);

	if (fault != NULL)
		bk_mark_gap(rollup, fault);
}

static bool
reads_column(BkRollup *rollup, const BkDdl *change)
{
	BkRoleSwitch role = bk_enter_role(rollup->owner);
	const List *columns = bk_query_of(rollup)->columns;

	bk_leave_role(role);
	return list_member_int(
		columns, get_attnum(rollup->source, get_attname(change->object, change->column, false)));
}

/* The rollups that a relation is part of, or whose source is it, above it or (if asked) below it.
 */
static List *
rollups_around(Oid relation, bool looks_below)
{
	List *tables = bk_table_ancestry(relation);
	List *rollups = NIL;
	ListCell *table, *item;

	if (looks_below)
		tables = list_concat(tables, list_delete_first(bk_table_tree(relation)));
	foreach (table, tables)
	{
		List *users = bk_rollups_using(RelationRelationId, lfirst_oid(table));

		foreach (item, users)
		{
			BkRollup *rollup = lfirst(item);

			if (rollup->source == lfirst_oid(table) ||
				list_member_oid(bk_rollup_relations(rollup), relation))
				rollups = lappend(rollups, rollup);
		}
	}
	return rollups;
}

/* Whoever gave the command must have been able to give it for this relation too. */
static bool
sender_owns(Oid relation)
{
	return has_privs_of_role(GetOuterUserId(), bk_relation_owner(relation));
}

static void
share_owner(const BkRollup *rollup, Oid changed)
{
	List *relations = bk_rollup_relations(rollup);
	ListCell *item;

	if (!list_member_oid(relations, changed) || bk_guarded_view(rollup->parts) != rollup->view)
		return;
	foreach (item, relations)
		if (sender_owns(lfirst_oid(item)))
			ATExecChangeOwner(lfirst_oid(item), bk_relation_owner(changed), true,
							  AccessExclusiveLock);
}

static void
react(BkRollup *rollup, const BkDdl *change)
{
	Oid object = change->object;

	switch (change->kind)
	{
		case BK_DDL_PARTITION_ADDED:
			add_partition(rollup, object);
			break;
		case BK_DDL_PARTITION_REMOVED:
			remove_partitions(rollup);
			break;
		case BK_DDL_TABLE_DROPPED:
			if (OidIsValid(bk_partition_of(rollup, object)))
				delete_parts(rollup, object);
			break;
		case BK_DDL_STORAGE_CHANGED:
			if (object == rollup->parts || bk_table_fault(rollup, object) != NULL)
				bk_mark_gap(rollup, psprintf("\"%s\" was made unlogged.", get_rel_name(object)));
			break;
		case BK_DDL_COLUMN_RECOMPUTED:
			if (reads_column(rollup, change))
				bk_mark_gap(rollup, "A generated column that the query reads was redefined.");
			break;
		case BK_DDL_VIEW_REPLACED:
			if (object == rollup->query_view)
				bk_mark_gap(rollup, "The view that holds the query was replaced.");
			break;
		case BK_DDL_FUNCTION_REPLACED:
			bk_mark_gap(rollup, psprintf("Function %s was replaced.", get_func_name(object)));
			break;
		default:
			break;
	}
}

static List *
rollups_concerned(const BkDdl *change)
{
	switch (change->kind)
	{
		case BK_DDL_PARTITION_ADDED:
		case BK_DDL_PARTITION_REMOVED:
			return rollups_around(change->parent, false);
		case BK_DDL_TABLE_DROPPED:
			return bk_all_rollups();
		case BK_DDL_FUNCTION_REPLACED:
			return bk_rollups_using(ProcedureRelationId, change->object);
		case BK_DDL_TRIGGERS_CASCADED:
			return NIL;
		default:
			return rollups_around(change->object, change->kind != BK_DDL_OWNER_CHANGED);
	}
}

/* The view has been dropped with CASCADE, and nothing else would take what was behind it. */
static void
drop_if_orphaned(const BkDdl *change)
{
	if (strcmp(change->dropped_trigger, BK_GUARD_NAME) != 0 || !sender_owns(change->object))
		return;
	LockRelationOid(change->object, AccessExclusiveLock);
	performDeletion(&(ObjectAddress){RelationRelationId, change->object, 0}, DROP_CASCADE,
					PERFORM_DELETION_INTERNAL);
}

void
bk_rollups_after_ddl(const BkDdl *change)
{
	List *rollups = rollups_concerned(change);
	ListCell *item;

	if (change->kind == BK_DDL_TRIGGERS_CASCADED)
		drop_if_orphaned(change);
	foreach (item, rollups)
	{
		BkRollup *rollup = lfirst(item);

		if (change->kind == BK_DDL_OWNER_CHANGED)
			share_owner(rollup, change->object);
		else if (change->kind == BK_DDL_TRIGGERS_CHANGED &&
				 bk_relation_owner(rollup->marks) == rollup->owner)
			check_triggers(rollup, change);
		else if (is_complete(rollup))
			react(rollup, change);
	}
}
