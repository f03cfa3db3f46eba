/* Defining and opening filter tables. */
#include "prelude.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "maintain/sql.h"
#include "maintain/filter_table/table.h"

#define NAME(table) RelationGetRelationName((table)->relation)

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
		relation->rd_rel->relam != HEAP_TABLE_AM_OID || columns->natts != BK_COLUMN_COUNT)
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

	return key->dim1 == 2 && key->values[0] == BK_COLUMN_PART && key->values[1] == BK_COLUMN_ROW_ID
			   ? index
			   : NULL;
}

void
bk_require_relation(Oid id)
{
	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(id)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", id));
}

void
bk_require_filter_argument(FunctionCallInfo fcinfo)
{
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the filter table must not be null"));
}

void
bk_require_read_committed(const char *function)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s() must run under READ COMMITTED", function),
				errdetail("It would miss rows committed since this transaction's snapshot."));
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

static void
refuse_table(const BkFilterTable *table)
{
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("\"%s\" is not a filter table", NAME(table)),
			errhint("Make one with bloom_table_create(), and leave its columns and key alone."));
}

static void
open_table(BkFilterTable *table, Oid id, LOCKMODE lock, AclMode rights)
{
	/* Before the lock, so that a caller without rights cannot hold anybody up. */
	bk_filter_table_check_rights(id, rights);

	Relation relation = table->relation = try_table_open(id, lock);

	if (relation == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("filter table with OID %u was dropped meanwhile", id));
	if (!has_filter_columns(relation))
		refuse_table(table);
	table->index = open_filter_key(relation, lock);

	/* Rows are read and written below the executor, where neither would take effect. */
	if ((rights != ACL_NO_RIGHTS && relation->rd_rel->relrowsecurity &&
		 check_enable_rls(id, InvalidOid, true) == RLS_ENABLED) ||
		(lock != AccessShareLock && relation->trigdesc != NULL))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("filter table \"%s\" must have no row security and no triggers", NAME(table)));

	bk_filter_table_use_snapshot(table);
}

void
bk_filter_table_open(BkFilterTable *table, Oid id, LOCKMODE lock, AclMode rights)
{
	open_table(table, id, lock, rights);
	if (table->index == NULL)
		refuse_table(table);
}

void
bk_filter_table_open_to_add(BkFilterTable *table, Oid id, AclMode rights)
{
	open_table(table, id, RowExclusiveLock, rights);
	if (table->index == NULL && OidIsValid(table->relation->rd_pkindex))
		refuse_table(table);
}

void
bk_filter_table_use_snapshot(BkFilterTable *table)
{
	table->snapshot = *GetActiveSnapshot();
	table->snapshot.curcid = GetCurrentCommandId(false);
}

void
bk_filter_table_close(BkFilterTable *table)
{
	if (table->index != NULL)
		index_close(table->index, NoLock);
	table_close(table->relation, NoLock);
}

void
bk_filter_table_report_damage(const BkFilterTable *table, const char *fault)
{
	ereport(
		ERROR, errcode(ERRCODE_DATA_CORRUPTED),
		errmsg("filter table \"%s\" is incomplete or damaged, and needs a rebuild", NAME(table)),
		errdetail("%s", fault),
		errhint("If it is attached, call bloom_table_rebuild(). Otherwise create it anew."));
}
