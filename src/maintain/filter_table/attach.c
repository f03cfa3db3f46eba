/* The SQL functions that fill a filter table from a column, and link the two. */
#include "prelude.h"

#include "access/table.h"
#include "catalog/objectaddress.h"
#include "commands/event_trigger.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "maintain/filter_table/links.h"
#include "maintain/filter_table/load.h"

/* The event trigger that reports new partitions. */
#define DDL_TRIGGER "bitkit_after_command"

static int64
load_source(Oid filter, BkKeySource *source)
{
	BkFilterTable table;

	bk_begin_load(&table, filter, BK_TABLE_WRITE_RIGHTS);
	return bk_finish_load(&table, list_make1(source));
}

static Relation
open_source(Oid id)
{
	bk_require_relation(id);
	return table_open(id, AccessShareLock);
}

static AttrNumber
column_argument(FunctionCallInfo fcinfo)
{
	return bk_find_column(PG_GETARG_OID(1), text_to_cstring(PG_GETARG_TEXT_PP(2)));
}

BK_FUNCTION(bk_bloom_table_load)
{
	Relation relation = open_source(PG_GETARG_OID(1));
	BkKeySource source = bk_key_source(relation, column_argument(fcinfo));

	table_close(relation, NoLock);
	PG_RETURN_INT64(load_source(PG_GETARG_OID(0), &source));
}

/* Waits out the table's writers, and keeps new ones away until the trigger is committed. */
static Relation
lock_for_attach(Oid id)
{
	Relation relation = open_source(id);
	char kind = relation->rd_rel->relkind;

	if (!has_privs_of_role(GetUserId(), relation->rd_rel->relowner))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(kind), get_rel_name(id));
	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot attach a filter to \"%s\", which is not a table", get_rel_name(id)),
				errhint("bloom_table_load() reads it once, without following its changes."));
	if (kind == RELKIND_PARTITIONED_TABLE && !OidIsValid(get_event_trigger_oid(DDL_TRIGGER, true)))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot attach a filter to partitioned table \"%s\" under bitkit 1.0",
					   get_rel_name(id)),
				errhint("Run ALTER EXTENSION bitkit UPDATE."));
	LockRelationOid(id, ShareRowExclusiveLock);
	return relation;
}

static void
check_attachable(Oid filter, Relation relation, AttrNumber column)
{
	Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), column - 1);
	char persistence = get_rel_persistence(filter);
	ListCell *item;

	bk_refuse_inheritance_parent(RelationGetRelid(relation));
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

	foreach (item, links)
	{
		const BkLink *link = lfirst(item);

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
	BkFilterTable table;

	bk_require_read_committed("bloom_table_attach");
	bk_filter_table_check_writable(filter);

	/* What can be refused is refused before the source is locked, or at least before the load. */
	bk_filter_table_check_rights(filter, BK_TABLE_WRITE_RIGHTS | ACL_TRIGGER);
	bk_filter_table_open(&table, filter, AccessShareLock, ACL_NO_RIGHTS);
	bk_filter_table_close(&table);

	Relation relation = lock_for_attach(PG_GETARG_OID(1));
	BkKeySource source = bk_key_source(relation, column_argument(fcinfo));

	check_attachable(filter, relation, source.column);
	table_close(relation, NoLock);
	bk_link_create(filter, &source);
	PG_RETURN_INT64(load_source(filter, &source));
}

/* A NULL table or column stands for all. */
BK_FUNCTION(bk_bloom_table_detach)
{
	bk_require_filter_argument(fcinfo);

	Oid filter = PG_GETARG_OID(0);
	List *links = bk_links(filter);
	bool found = false;
	ListCell *item;

	if (PG_ARGISNULL(1) && !PG_ARGISNULL(2))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a column to detach from needs its table"));
	if (!PG_ARGISNULL(1))
		bk_require_relation(PG_GETARG_OID(1));
	foreach (item, links)
	{
		const BkLink *link = lfirst(item);

		if (!link->is_inherited && (PG_ARGISNULL(1) || link->table == PG_GETARG_OID(1)) &&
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
