/* Questions to the system catalogs. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_subscription_rel.h"
#include "rewrite/rewriteSupport.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "server/catalog.h"

List *
bk_catalog_rows(Oid catalog, Oid index, ScanKey keys, int key_count)
{
	Relation relation = table_open(catalog, AccessShareLock);
	SysScanDesc scan =
		systable_beginscan(relation, index, OidIsValid(index), NULL, key_count, keys);
	List *rows = NIL;
	HeapTuple row;

	while ((row = systable_getnext(scan)) != NULL)
		rows = lappend(rows, heap_copytuple(row));
	systable_endscan(scan);
	table_close(relation, AccessShareLock);
	return rows;
}

List *
bk_catalog_rows_by_oid(Oid catalog, Oid index, AttrNumber column, Oid value)
{
	ScanKeyData key;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
	return bk_catalog_rows(catalog, index, &key, 1);
}

List *
bk_dependents(Oid catalog, Oid object, Oid dependent_catalog)
{
	ScanKeyData keys[2];
	List *dependents = NIL;
	ListCell *item;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(catalog));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object));

	List *rows = bk_catalog_rows(DependRelationId, DependReferenceIndexId, keys, lengthof(keys));

	foreach (item, rows)
	{
		Form_pg_depend dependency = (Form_pg_depend) GETSTRUCT((HeapTuple) lfirst(item));

		if (dependency->classid == dependent_catalog)
			dependents = lappend_oid(dependents, dependency->objid);
	}
	list_free_deep(rows);
	list_sort(dependents, list_oid_cmp);
	list_deduplicate_oid(dependents);
	return dependents;
}

List *
bk_table_tree(Oid table)
{
	List *tree = list_make1_oid(table);

	for (int i = 0; i < list_length(tree); i++)
	{
		List *rows = bk_catalog_rows_by_oid(InheritsRelationId, InheritsParentIndexId,
											Anum_pg_inherits_inhparent, list_nth_oid(tree, i));
		ListCell *item;

		foreach (item, rows)
			tree = lappend_oid(tree,
							   ((Form_pg_inherits) GETSTRUCT((HeapTuple) lfirst(item)))->inhrelid);
		list_free_deep(rows);
	}
	return tree;
}

List *
bk_table_ancestry(Oid table)
{
	List *ancestry = list_make1_oid(table);

	for (int i = 0; i < list_length(ancestry); i++)
	{
		List *rows = bk_catalog_rows_by_oid(InheritsRelationId, InheritsRelidSeqnoIndexId,
											Anum_pg_inherits_inhrelid, list_nth_oid(ancestry, i));
		ListCell *item;

		foreach (item, rows)
			ancestry = list_append_unique_oid(
				ancestry, ((Form_pg_inherits) GETSTRUCT((HeapTuple) lfirst(item)))->inhparent);
		list_free_deep(rows);
	}
	return ancestry;
}

Oid
bk_relation_owner(Oid relation)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));

	if (!HeapTupleIsValid(row))
		return InvalidOid;

	Oid owner = ((Form_pg_class) GETSTRUCT(row))->relowner;

	ReleaseSysCache(row);
	return owner;
}

void
bk_require_ownership(Oid relation)
{
	bk_require_relation(relation);
	if (!has_privs_of_role(GetUserId(), bk_relation_owner(relation)))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relation)),
					   get_rel_name(relation));
}

void
bk_require_relation(Oid relation)
{
	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relation)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relation));
}

char *
bk_catalog_text(Oid catalog, HeapTuple row, AttrNumber column)
{
	Relation relation = table_open(catalog, AccessShareLock);
	bool is_null;
	Datum value = heap_getattr(row, column, RelationGetDescr(relation), &is_null);

	table_close(relation, AccessShareLock);
	return is_null ? NULL : TextDatumGetCString(value);
}

List *
bk_views_using(Oid catalog, Oid object)
{
	List *rules = bk_dependents(catalog, object, RewriteRelationId);
	List *views = NIL;
	ListCell *item;

	foreach (item, rules)
	{
		List *rows = bk_catalog_rows_by_oid(RewriteRelationId, RewriteOidIndexId,
											Anum_pg_rewrite_oid, lfirst_oid(item));

		if (rows != NIL)
			views = lappend_oid(
				views, ((Form_pg_rewrite) GETSTRUCT((HeapTuple) linitial(rows)))->ev_class);
	}
	return views;
}

Query *
bk_stored_query(Oid view)
{
	HeapTuple rule = get_rel_relkind(view) != RELKIND_VIEW
						 ? NULL
						 : SearchSysCacheCopy2(RULERELNAME, ObjectIdGetDatum(view),
											   CStringGetDatum(ViewSelectRuleName));

	if (rule == NULL)
		return NULL;
	return linitial(
		(List *) stringToNode(bk_catalog_text(RewriteRelationId, rule, Anum_pg_rewrite_ev_action)));
}

const AttrNumber *
bk_column_renumbering(Oid table, const List *columns, Oid leaf)
{
	int width = 0;
	ListCell *item;

	if (leaf == table)
		return NULL;
	foreach (item, columns)
		width = Max(width, lfirst_int(item));

	AttrNumber *renumbering = palloc0((width + 1) * sizeof(AttrNumber));

	foreach (item, columns)
		renumbering[lfirst_int(item)] =
			get_attnum(leaf, get_attname(table, (AttrNumber) lfirst_int(item), false));
	return renumbering;
}

bool
bk_is_empty_table(Oid table)
{
	Relation relation = table_open(table, AccessShareLock);
	bool is_empty = RelationGetNumberOfBlocks(relation) == 0;

	table_close(relation, NoLock);
	return is_empty;
}

List *
bk_indexes_of(Oid table)
{
	Relation relation = relation_open(table, AccessShareLock);
	List *indexes = RelationGetIndexList(relation);

	relation_close(relation, AccessShareLock);
	return indexes;
}

const char *
bk_relation_options(Oid relation)
{
	HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relation));
	bool is_null;
	Datum options = SysCacheGetAttr(RELOID, row, Anum_pg_class_reloptions, &is_null);

	return is_null ? NULL
				   : TextDatumGetCString(OidFunctionCall2(F_ARRAY_TO_STRING_ANYARRAY_TEXT, options,
														  CStringGetTextDatum(",")));
}

AttrNumber
bk_find_column(Oid table, const char *name)
{
	AttrNumber column = get_attnum(table, name);
	List *parsed;

	if (column <= 0 && SplitIdentifierString(pstrdup(name), ',', &parsed) &&
		list_length(parsed) == 1)
		column = get_attnum(table, linitial(parsed));
	if (column <= 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("column \"%s\" of relation \"%s\" does not exist", name, get_rel_name(table)));
	return column;
}

bool
bk_is_subscribed(Oid table)
{
	return bk_catalog_rows_by_oid(SubscriptionRelRelationId, InvalidOid,
								  Anum_pg_subscription_rel_srrelid, table) != NIL;
}

/* pg_get_viewdef() reads under the active snapshot, which may be older than the view. */
char *
bk_view_text(Oid view)
{
	LOCAL_FCINFO(call, 1);

	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){ObjectIdGetDatum(view), false};
	PushCopiedSnapshot(GetCatalogSnapshot(RewriteRelationId));

	Datum definition = pg_get_viewdef(call);

	PopActiveSnapshot();
	return call->isnull ? NULL : TextDatumGetCString(definition);
}
