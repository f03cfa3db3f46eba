/* The functions in a rollup's WHERE clause, which stand between a reader and a stale answer. */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "maintain/catalog.h"
#include "maintain/rollup/check.h"
#include "maintain/rollup/marks.h"
#include "maintain/rollup/triggers.h"

static const char *
storage_fault(const BkRollup *rollup, Form_pg_class table)
{
	if (table->oid != rollup->source && !rollup->has_partitions)
		return "inherits from the rollup's table";
	if (table->relkind == RELKIND_PARTITIONED_TABLE && table->relpersistence != RELPERSISTENCE_TEMP)
		return rollup->reads_children ? NULL : "is partitioned, and has ONLY before it";
	if (table->relpersistence == RELPERSISTENCE_TEMP)
		return "is temporary";
	if (table->relkind != RELKIND_RELATION || table->relam != HEAP_TABLE_AM_OID)
		return "is not an ordinary table";
	if (table->relpersistence == RELPERSISTENCE_UNLOGGED && rollup->mode == BK_SUBTRACT)
		return "is unlogged, so a crash would empty it unnoticed";
	return NULL;
}

const char *
bk_table_fault(const BkRollup *rollup, Oid table)
{
	HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
	const char *fault = row != NULL ? storage_fault(rollup, (Form_pg_class) GETSTRUCT(row)) : NULL;

	return fault != NULL ? psprintf("\"%s\" %s.", get_rel_name(table), fault) : NULL;
}

const char *
bk_rights_fault(const BkRollup *rollup)
{
	AclMode needed = ACL_SELECT | ACL_TRIGGER;

	if (pg_class_aclmask(rollup->source, rollup->owner, needed, ACLMASK_ALL) != needed)
		return psprintf("The rollup's owner needs the SELECT and TRIGGER privileges on \"%s\".",
						get_rel_name(rollup->source));
	if (check_enable_rls(rollup->source, rollup->owner, true) == RLS_ENABLED)
		return psprintf("Row security on \"%s\" applies to the rollup's owner.",
						get_rel_name(rollup->source));
	return NULL;
}

static const char *
structure_fault(BkRollup *rollup)
{
	const List *tables = bk_tables_of(rollup);
	const char *fault = NULL;
	ListCell *item;

	foreach (item, tables)
		if ((fault = bk_table_fault(rollup, lfirst_oid(item))) != NULL)
			return fault;
	if (get_rel_persistence(rollup->parts) != RELPERSISTENCE_PERMANENT)
		return psprintf("\"%s\" is unlogged.", get_rel_name(rollup->parts));
	return bk_trigger_fault(rollup, list_concat(bk_rollup_relations(rollup), tables), true);
}

/* No table is locked, so what looks like a fault may be a command that committed halfway through.
 */
static const char *
lasting_structure_fault(BkRollup *rollup)
{
	while (!rollup->is_sound)
	{
		const char *fault = structure_fault(rollup);

		AcceptInvalidationMessages();
		if (!rollup->is_current)
			rollup = bk_rollup(rollup->view);
		else if (fault != NULL)
			return fault;
		else
			rollup->is_sound = true;
	}
	return NULL;
}

const char *
bk_rollup_fault(BkRollup *rollup, bool *snapshot_is_too_old)
{
	const char *fault = bk_read_marks(rollup, snapshot_is_too_old);

	if (fault == NULL)
		fault = bk_rights_fault(rollup);
	return fault != NULL ? fault : lasting_structure_fault(rollup);
}

static void
refuse_read(const char *name, const char *fault, bool can_resume)
{
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("rollup \"%s\" may not match its query, and needs bitkit_rollup_rebuild()", name),
		errdetail("%s", fault),
		can_resume ? errhint("bitkit_rollup_resume() accepts the gap, and keeps the history.") : 0);
}

static BkRollup *
rollup_of_parts(Oid parts)
{
	/* Taking a lock does this too, but the transaction may have held its locks for long. */
	AcceptInvalidationMessages();

	BkRollup *rollup = bk_rollup_of_parts(parts);

	if (rollup == NULL)
	{
		List *users = bk_rollups_using(RelationRelationId, parts);
		const char *name =
			get_rel_name(users != NIL ? ((BkRollup *) linitial(users))->view : parts);

		refuse_read(name != NULL ? name : "?", "Its table of parts has lost a trigger.", false);
	}
	return rollup;
}

/* The other arguments are the rollup's definition, which rollup.c reads from the view. */
BK_FUNCTION(bk_bitkit_rollup_check)
{
	BkRollup *rollup = rollup_of_parts(PG_GETARG_OID(3));
	bool is_too_old;
	const char *fault = bk_rollup_fault(rollup, &is_too_old);

	if (fault != NULL)
		refuse_read(get_rel_name(rollup->view), fault, rollup->mode == BK_KEEP);
	if (is_too_old)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("snapshot is older than the last bitkit_rollup_rebuild() or other bulk "
				   "change of rollup \"%s\"",
				   get_rel_name(rollup->view)),
			errdetail("Creating a rollup, TRUNCATE and ATTACH PARTITION do not follow snapshots."),
			errhint("Read it in a new transaction."));
	PG_RETURN_BOOL(true);
}

typedef struct Partitions
{
	Oid parts;
	int count;
	Oid ids[FLEXIBLE_ARRAY_MEMBER];
} Partitions;

/* Leaves out a partition that is being detached, for just the snapshots that the planner does. */
static List *
readable_tables(BkRollup *rollup)
{
	List *tables = list_make1_oid(rollup->source);

	if (!rollup->has_partitions)
		return tables;
	for (int i = 0; i < list_length(tables); i++)
		tables = list_concat(tables, find_inheritance_children(list_nth_oid(tables, i), NoLock));
	return tables;
}

static Partitions *
list_partitions(Oid parts, MemoryContext memory)
{
	List *tables = readable_tables(rollup_of_parts(parts));
	Partitions *partitions =
		MemoryContextAlloc(memory, sizeof(Partitions) + list_length(tables) * sizeof(Oid));
	ListCell *item;

	list_sort(tables, list_oid_cmp);
	partitions->parts = parts;
	partitions->count = list_length(tables);
	foreach (item, tables)
		partitions->ids[foreach_current_index(item)] = lfirst_oid(item);
	return partitions;
}

/* Whether a partition's rows are in the source now. That too does not follow snapshots. */
BK_FUNCTION(bk_bitkit_rollup_includes)
{
	Partitions *partitions = fcinfo->flinfo->fn_extra;
	Oid partition = PG_GETARG_OID(1);

	if (partitions == NULL || partitions->parts != PG_GETARG_OID(0))
		partitions = fcinfo->flinfo->fn_extra =
			list_partitions(PG_GETARG_OID(0), fcinfo->flinfo->fn_mcxt);
	PG_RETURN_BOOL(bsearch(&partition, partitions->ids, partitions->count, sizeof(Oid), oid_cmp) !=
				   NULL);
}
