/* Defining and opening filter tables. */
#include "prelude.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "filter_table/parts/layout.h"
#include "server/sql.h"
#include "filter_table/parts/table.h"
#include "server/catalog.h"

BkBloomShape
bk_filter_table_shape(double capacity, double error)
{
	BkBloomShape shape = bk_bloom_shape(BK_BLOOM_PLAIN, capacity, error);

	if (shape.blocks > BK_BLOOM_MAX_BLOCKS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("filter table is too large"),
				errdetail("It needs " UINT64_FORMAT " bytes, and the limit is 2 TiB.",
						  bk_bloom_cell_bytes(&shape)));
	return shape;
}

Oid
bk_filter_table_define(text *name)
{
	RangeVar *parsed = makeRangeVarFromNameList(textToQualifiedNameList(name));
	Oid schema = RangeVarGetCreationNamespace(parsed);
	const char *quoted = quote_qualified_identifier(get_namespace_name(schema), parsed->relname);

	bk_run_sql(psprintf("CREATE TABLE %s (part pg_catalog.int4, tag pg_catalog.int8, "
						"data pg_catalog.bytea NOT NULL, PRIMARY KEY (part, tag)) USING heap",
						quoted));
	return get_relname_relid(parsed->relname, schema);
}

static bool
has_filter_columns(Relation relation)
{
	static const Oid types[BK_COLUMN_COUNT] = {INT4OID, INT8OID, BYTEAOID};
	TupleDesc columns = RelationGetDescr(relation);

	if (relation->rd_rel->relkind != RELKIND_RELATION ||
		relation->rd_rel->relam != HEAP_TABLE_AM_OID || columns->natts < BK_COLUMN_COUNT)
		return false;
	for (int i = 0; i < BK_COLUMN_COUNT; i++)
		if (TupleDescAttr(columns, i)->atttypid != types[i])
			return false;
	return true;
}

static Relation
open_filter_key(Relation relation, LOCKMODE lock)
{
	if (!relation->rd_indexvalid)
		list_free(RelationGetIndexList(relation));
	if (!OidIsValid(relation->rd_pkindex))
		return NULL;

	Relation index = index_open(relation->rd_pkindex, Min(lock, RowExclusiveLock));
	const int2vector *key = &index->rd_index->indkey;

	if (key->dim1 == 2 && key->values[0] == BK_COLUMN_PART && key->values[1] == BK_COLUMN_ROW_ID)
		return index;
	index_close(index, NoLock);
	return NULL;
}

void
bk_filter_table_check_rights(Oid id, AclMode rights)
{
	bk_require_relation(id);
	if (rights != ACL_NO_RIGHTS && pg_class_aclmask(id, GetUserId(), rights, ACLMASK_ALL) != rights)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for filter table %s", get_rel_name(id)),
			errdetail("This takes %s.", rights & ACL_TRIGGER  ? "SELECT, INSERT, UPDATE and TRIGGER"
										: rights & ACL_DELETE ? "SELECT, INSERT, UPDATE and DELETE"
										: rights & ACL_INSERT ? "SELECT, INSERT and UPDATE"
															  : "SELECT"));
}

void
bk_filter_table_check_writable(Oid id)
{
	const char *action = "a write to a filter table";

	if (!isTempNamespace(get_rel_namespace(id)))
		PreventCommandIfReadOnly(action);
	PreventCommandIfParallelMode(action);
}

bool
bk_filter_table_try_open(BkFilterTable *table, Oid id, LOCKMODE lock)
{
	*table = (BkFilterTable){.relation = try_relation_open(id, lock)};
	if (table->relation == NULL)
		return false;
	if (!has_filter_columns(table->relation) || RELATION_IS_OTHER_TEMP(table->relation))
	{
		relation_close(table->relation, lock);
		return false;
	}
	table->index = open_filter_key(table->relation, lock);
	return true;
}

void
bk_filter_table_open(BkFilterTable *table, Oid id, LOCKMODE lock, AclMode rights)
{
	/* Before the lock, so that a caller without rights cannot hold anybody up. */
	bk_filter_table_check_rights(id, rights);
	if (!bk_filter_table_try_open(table, id, lock) || table->index == NULL)
	{
		bk_require_relation(id);
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("\"%s\" is not a filter table", get_rel_name(id)),
			errhint("Make one with bloom_table_create(), and leave its columns and key alone."));
	}
	/* Rows are read and written below the executor, where no policy would take effect. */
	if (rights != ACL_NO_RIGHTS && table->relation->rd_rel->relrowsecurity &&
		check_enable_rls(id, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use filter table \"%s\" under row security", get_rel_name(id)));
}

void
bk_filter_table_close(BkFilterTable *table)
{
	if (table->index != NULL)
		index_close(table->index, NoLock);
	table_close(table->relation, NoLock);
}
