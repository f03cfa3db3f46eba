/* Recognising accelerated tables. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_statistic_ext.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "planner/accelerated.h"
#include "server/own.h"

/* It is never run. */
BK_FUNCTION(bk_accelerated_mark)
{
	PG_RETURN_BOOL(true);
}

BkMark *
bk_mark_in(Oid object)
{
	HeapTuple row = SearchSysCacheCopy1(STATEXTOID, ObjectIdGetDatum(object));
	bool is_null = true;
	Datum stored = row != NULL
					   ? SysCacheGetAttr(STATEXTOID, row, Anum_pg_statistic_ext_stxexprs, &is_null)
					   : 0;
	Node *call = is_null ? NULL : linitial((List *) stringToNode(TextDatumGetCString(stored)));

	if (call == NULL || bk_own_function(bk_called_function(call)) != bk_accelerated_mark)
		return NULL;

	Form_pg_statistic_ext form = (Form_pg_statistic_ext) GETSTRUCT(row);
	const Const *is_own = linitial(bk_call_arguments(call));
	BkMark *mark = palloc(sizeof(BkMark));

	*mark = (BkMark){object, form->stxrelid, form->stxnamespace, form->stxowner,
					 IsA(is_own, Const) && !DatumGetBool(is_own->constvalue)};
	return mark;
}

bool
bk_is_accelerated(Oid table)
{
	Relation relation = table_open(table, NoLock);
	List *objects = RelationGetStatExtList(relation);
	ListCell *item;

	table_close(relation, NoLock);
	foreach (item, objects)
		if (bk_mark_in(lfirst_oid(item)) != NULL)
			return true;
	return false;
}

static bool
is_partition_of_another(const PlannerInfo *root, Index table)
{
	const AppendRelInfo *link =
		root->append_rel_array != NULL ? root->append_rel_array[table] : NULL;

	return link != NULL && OidIsValid(link->parent_reloid);
}

static bool
reads_one(const PlannerInfo *root, bool looks_into_ctes)
{
	ListCell *item;

	check_stack_depth();
	for (int i = 1; root != NULL && i < root->simple_rel_array_size; i++)
	{
		const RelOptInfo *rel = root->simple_rel_array[i];

		if (rel == NULL || is_partition_of_another(root, i))
			continue;
		if (rel->rtekind == RTE_RELATION ? bk_is_accelerated(root->simple_rte_array[i]->relid)
										 : reads_one(rel->subroot, looks_into_ctes))
			return true;
		foreach (item, rel->rtekind == RTE_CTE && looks_into_ctes ? root->glob->subroots : NIL)
			if (reads_one(lfirst(item), false))
				return true;
	}
	return false;
}

bool
bk_reads_accelerated_table(PlannerInfo *root)
{
	return reads_one(root, true);
}
