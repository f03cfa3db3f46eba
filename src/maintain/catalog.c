/* Questions to the system catalogs. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "maintain/catalog.h"

List *
bk_catalog_rows(Oid catalog, Oid index, ScanKey keys, int key_count)
{
	Relation relation = table_open(catalog, AccessShareLock);
	SysScanDesc scan = systable_beginscan(relation, index, true, NULL, key_count, keys);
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
	return lcons_oid(table, get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL);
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

bool
bk_function_is(Oid function, const char *symbol)
{
	char *module, *own_symbol;

	fmgr_symbol(function, &module, &own_symbol);
	return module != NULL && own_symbol != NULL && strcmp(own_symbol, symbol) == 0;
}
