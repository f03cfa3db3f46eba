/* Turning what the event triggers see into calls of the listeners. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "tcop/deparse_utility.h"
#include "utils/lsyscache.h"

#include "compat/ddl.h"
#include "maintain/catalog.h"
#include "maintain/ddl.h"

static BkDdlListener listeners[4];
static int listener_count;

void
bk_listen_to_ddl(BkDdlListener listener)
{
	Assert(listener_count < (int) lengthof(listeners));
	listeners[listener_count++] = listener;
}

static void
announce(BkDdl change)
{
	for (int i = 0; i < listener_count; i++)
	{
		listeners[i](&change);
		CommandCounterIncrement();
	}
}

/* The name cannot be looked up, since the search path is no longer the command's. */
static void
announce_attached(Oid parent, const RangeVar *name)
{
	List *links = bk_catalog_rows_by_oid(InheritsRelationId, InheritsParentIndexId,
										 Anum_pg_inherits_inhparent, parent);
	ListCell *item;

	foreach (item, links)
	{
		HeapTuple link = lfirst(item);
		Oid child = ((Form_pg_inherits) GETSTRUCT(link))->inhrelid;

		if (TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(link->t_data)) &&
			strcmp(get_rel_name(child), name->relname) == 0)
			announce((BkDdl){BK_DDL_PARTITION_ADDED, child, .parent = parent});
	}
}

static void
announce_alteration(Oid table, const AlterTableCmd *command)
{
	switch (command->subtype)
	{
		case AT_AttachPartition:
			announce_attached(table, castNode(PartitionCmd, command->def)->name);
			break;
		case AT_DetachPartition:
		case AT_DetachPartitionFinalize:
			announce((BkDdl){BK_DDL_PARTITION_REMOVED, .parent = table});
			break;

		/* Not ENABLE ALWAYS, which a restore sends while other triggers are still to come. */
		case AT_EnableTrig:
		case AT_EnableTrigAll:
		case AT_EnableTrigUser:
		case AT_EnableReplicaTrig:
		case AT_DisableTrig:
		case AT_DisableTrigAll:
		case AT_DisableTrigUser:
			announce((BkDdl){BK_DDL_TRIGGERS_CHANGED, .object = table});
			break;
		case AT_SetUnLogged:
			announce((BkDdl){BK_DDL_STORAGE_CHANGED, .object = table});
			break;
		case AT_ChangeOwner:
			announce((BkDdl){BK_DDL_OWNER_CHANGED, .object = table});
			break;
		case AT_ReplaceRelOptions:
			/* CREATE OR REPLACE VIEW arrives as this. */
			announce((BkDdl){BK_DDL_VIEW_REPLACED, .object = table});
			break;
		default:
			if (bk_sets_expression(command))
				announce((BkDdl){BK_DDL_COLUMN_RECOMPUTED, table,
								 .column = get_attnum(table, command->name)});
	}
}

static void
announce_creation(Oid object, const Node *statement)
{
	if (IsA(statement, CreateStmt) || IsA(statement, CreateForeignTableStmt))
	{
		List *ancestry = bk_table_ancestry(object);

		if (list_length(ancestry) > 1)
			announce((BkDdl){BK_DDL_PARTITION_ADDED, object, .parent = lsecond_oid(ancestry)});
	}
	else if (IsA(statement, CreateFunctionStmt) && ((CreateFunctionStmt *) statement)->replace)
		announce((BkDdl){BK_DDL_FUNCTION_REPLACED, .object = object});
}

BK_FUNCTION(bk_bitkit_after_command)
{
	const CollectedCommand *command = (CollectedCommand *) PG_GETARG_POINTER(0);
	ListCell *item;

	if (command->type == SCT_Simple && !command->in_extension)
		announce_creation(command->d.simple.address.objectId, command->parsetree);
	else if (command->type == SCT_AlterTable &&
			 get_rel_relkind(command->d.alterTable.objectId) != RELKIND_PARTITIONED_INDEX)
		foreach (item, command->d.alterTable.subcmds)
			announce_alteration(
				command->d.alterTable.objectId,
				castNode(AlterTableCmd, ((CollectedATSubcmd *) lfirst(item))->parsetree));
	PG_RETURN_VOID();
}

/* The arguments are a relation, the trigger that it lost, and whether the command named that. */
BK_FUNCTION(bk_bitkit_after_drop)
{
	Oid table = PG_GETARG_OID(0);

	announce((BkDdl){get_rel_name(table) == NULL ? BK_DDL_TABLE_DROPPED
					 : PG_GETARG_BOOL(2)         ? BK_DDL_TRIGGERS_CHANGED
												 : BK_DDL_TRIGGERS_CASCADED,
					 .object = table, .dropped_trigger = NameStr(*PG_GETARG_NAME(1))});
	PG_RETURN_VOID();
}
