/* The SQL functions that fill a filter table from columns, and the trigger that follows them. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/objectaddress.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "maintain/filter_table/links.h"
#include "maintain/filter_table/load.h"
#include "maintain/filter_table/pending.h"
#include "maintain/filter_table/statement.h"
#include "maintain/filter_table/writer.h"

/* Opens the table with a snapshot taken after the lock, and so after any rebuild that held it. */
static void
begin_bulk_write(BkFilterTable *table, Oid id, LOCKMODE lock, AclMode rights)
{
	bk_check_writable(id);
	bk_filter_table_open(table, id, lock, rights);
	PushActiveSnapshot(GetTransactionSnapshot());
	bk_filter_table_use_snapshot(table);
}

static void
end_bulk_write(BkFilterTable *table)
{
	bk_filter_table_close(table);
	PopActiveSnapshot();
}

static int64
load_source(Oid filter, const BkKeySource *source)
{
	BkFilterTable table;

	begin_bulk_write(&table, filter, RowExclusiveLock, BK_TABLE_WRITE_RIGHTS);

	int64 keys = bk_filter_table_load(&table, source, 1);

	end_bulk_write(&table);
	return keys;
}

static AttrNumber
column_argument(FunctionCallInfo fcinfo)
{
	return bk_find_column(PG_GETARG_OID(1), text_to_cstring(PG_GETARG_TEXT_PP(2)));
}

BK_FUNCTION(bk_bloom_table_load)
{
	Relation relation = table_open(PG_GETARG_OID(1), AccessShareLock);
	BkKeySource source = bk_key_source(relation, column_argument(fcinfo));

	table_close(relation, NoLock);
	PG_RETURN_INT64(load_source(PG_GETARG_OID(0), &source));
}

static void
require_read_committed(const char *function)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s() must run under READ COMMITTED", function),
				errdetail("It would miss rows committed since this transaction's snapshot."));
}

/* Waits out the table's writers, and keeps new ones away until the trigger is committed. */
static Relation
lock_for_attach(Oid id)
{
	Relation relation = table_open(id, AccessShareLock);
	char kind = relation->rd_rel->relkind;

	if (!has_privs_of_role(GetUserId(), relation->rd_rel->relowner))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(kind), get_rel_name(id));
	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot attach a filter to \"%s\", which is not a table", get_rel_name(id)),
				errhint("bloom_table_load() reads it once, without following its changes."));
	LockRelationOid(id, ShareRowExclusiveLock);
	return relation;
}

static void
check_attachable(Oid filter, Relation relation, AttrNumber column)
{
	Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), column - 1);
	char persistence = get_rel_persistence(filter);
	ListCell *cell;

	bk_refuse_parent(RelationGetRelid(relation));
	if (filter == RelationGetRelid(relation))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot attach a filter table to itself"));
	if (persistence != RELPERSISTENCE_PERMANENT && persistence != relation->rd_rel->relpersistence)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot attach a temporary or unlogged filter table to a table that may "
					   "outlast it"));
	if (attribute->attgenerated != '\0' && attribute->attgenerated != ATTRIBUTE_GENERATED_STORED)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot attach a filter to virtual column \"%s\"", NameStr(attribute->attname)),
			errhint("Make the column STORED."));

	List *links = bk_links(filter);

	foreach (cell, links)
	{
		const BkLink *link = lfirst(cell);

		if (link->table == RelationGetRelid(relation) && link->column == column)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("filter table \"%s\" is already attached to column \"%s\" of \"%s\"",
						   get_rel_name(filter), NameStr(attribute->attname),
						   RelationGetRelationName(relation)));
	}
}

BK_FUNCTION(bk_bloom_table_attach)
{
	Oid filter = PG_GETARG_OID(0);

	require_read_committed("bloom_table_attach");
	bk_check_writable(filter);

	Relation relation = lock_for_attach(PG_GETARG_OID(1));
	BkKeySource source = bk_key_source(relation, column_argument(fcinfo));

	check_attachable(filter, relation, source.column);
	table_close(relation, NoLock);

	int64 keys = load_source(filter, &source);

	bk_link_create(filter, &source, get_func_namespace(fcinfo->flinfo->fn_oid));
	PG_RETURN_INT64(keys);
}

static void
require_filter(FunctionCallInfo fcinfo)
{
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the filter table must not be null"));
}

/* A NULL table or column stands for all. */
BK_FUNCTION(bk_bloom_table_detach)
{
	require_filter(fcinfo);

	Oid filter = PG_GETARG_OID(0);
	List *links = bk_links(filter);
	bool found = false;
	ListCell *cell;

	if (PG_ARGISNULL(1) && !PG_ARGISNULL(2))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a column to detach from needs its table"));
	foreach (cell, links)
	{
		const BkLink *link = lfirst(cell);

		if ((PG_ARGISNULL(1) || link->table == PG_GETARG_OID(1)) &&
			(PG_ARGISNULL(2) || link->column == column_argument(fcinfo)))
		{
			bk_link_drop(link);
			found = true;
		}
	}
	if (!found)
	{
		BkFilterTable table;

		/* The likelier mistake is to name another table, which this reports. */
		bk_filter_table_open(&table, filter, AccessShareLock, ACL_NO_RIGHTS);
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("filter table \"%s\" is not attached%s", get_rel_name(filter),
					   links == NIL ? "" : " there"));
	}
	PG_RETURN_VOID();
}

static BkKeySource
source_to_reload(const BkLink *link)
{
	Relation relation = table_open(link->table, AccessShareLock);
	BkKeySource source = bk_key_source(relation, link->column);

	/* An open cursor could still show rows that this transaction has since deleted. */
	CheckTableNotInUse(relation, "bloom_table_rebuild()");
	table_close(relation, NoLock);
	bk_refuse_parent(link->table);
	if (!link->always_fires)
		bk_link_enable(link);
	return source;
}

/*
 * The lock waits out every transaction that has added a key, so the load sees their rows, and holds
 * up later adds until the new shape is committed. The old rows are deleted, not truncated, so that
 * probes go on meanwhile and older snapshots keep the filter that matches their rows.
 */
BK_FUNCTION(bk_bloom_table_rebuild)
{
	BkFilterTable table;
	ListCell *cell;

	require_filter(fcinfo);
	require_read_committed("bloom_table_rebuild");

	Oid filter = PG_GETARG_OID(0);

	begin_bulk_write(&table, filter, ExclusiveLock, BK_TABLE_WRITE_RIGHTS | ACL_DELETE);
	if (PG_ARGISNULL(1) || PG_ARGISNULL(2))
		bk_filter_table_read_latest_header(&table);
	table.shape =
		bk_filter_table_shape(PG_ARGISNULL(1) ? (double) table.shape.capacity : PG_GETARG_FLOAT8(1),
							  PG_ARGISNULL(2) ? table.shape.error : PG_GETARG_FLOAT8(2));

	List *links = bk_links(filter);
	BkKeySource *sources = palloc(list_length(links) * sizeof(BkKeySource));

	if (links == NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot rebuild filter table \"%s\", which is not attached",
					   get_rel_name(filter)),
				errdetail("A filter does not keep its keys."),
				errhint("Create a new one, and fill it with bloom_table_load()."));
	foreach (cell, links)
		sources[foreach_current_index(cell)] = source_to_reload(lfirst(cell));

	bk_run_statement(psprintf("DELETE FROM ONLY %s", bk_quoted_table(filter)), NULL);
	table.shape.key_type = sources[0].key_type;
	bk_write_header(&table);

	int64 keys = bk_filter_table_load(&table, sources, list_length(links));

	end_bulk_write(&table);
	PG_RETURN_INT64(keys);
}

static bool
hash_of_row(const TriggerData *event, const BkKeySource *source, HeapTuple row, uint64 *hash)
{
	bool is_null;
	Datum value = heap_getattr(row, source->column, event->tg_relation->rd_att, &is_null);

	if (!is_null)
		*hash = bk_source_hash(source, value);
	return !is_null;
}

BK_FUNCTION(bk_bloom_table_trigger)
{
	const TriggerData *event = (TriggerData *) fcinfo->context;
	BkKeySource *source = fcinfo->flinfo->fn_extra;
	uint64 hash, old_hash;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_AFTER(event->tg_event) ||
		!TRIGGER_FIRED_FOR_ROW(event->tg_event) || !OidIsValid(event->tg_trigger->tgconstrrelid))
		bk_refuse_foreign_trigger();
	if (source == NULL)
	{
		source = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(BkKeySource));
		*source = bk_key_source(event->tg_relation, bk_link_column(event->tg_trigger->tgqual));
		fcinfo->flinfo->fn_extra = source;
	}

	bool is_update = TRIGGER_FIRED_BY_UPDATE(event->tg_event);

	if (hash_of_row(event, source, is_update ? event->tg_newtuple : event->tg_trigtuple, &hash) &&
		!(is_update && hash_of_row(event, source, event->tg_trigtuple, &old_hash) &&
		  old_hash == hash))
		bk_pending_add(bk_pending_open(event->tg_trigger->tgconstrrelid, source->key_type), &hash,
					   1);
	return PointerGetDatum(NULL);
}
