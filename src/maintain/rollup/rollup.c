/* Finding a rollup in the catalogs, and what each backend remembers of it. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "maintain/catalog.h"
#include "maintain/rollup/rollup.h"
#include "maintain/rollup/triggers.h"
#include "maintain/sql.h"

#define CHECK_SYMBOL "bk_bitkit_rollup_check"

uint64 bk_catalog_changes;

static List *remembered;

static void
on_relation_change(pg_attribute_unused() Datum argument, Oid relation)
{
	ListCell *item;

	bk_catalog_changes++;
	foreach (item, remembered)
	{
		BkRollup *rollup = lfirst(item);

		if (!OidIsValid(relation) || relation == rollup->view || relation == rollup->query_view ||
			relation == rollup->parts || relation == rollup->marks || relation == rollup->source ||
			list_member_oid(rollup->tables, relation))
			rollup->is_current = false;
	}
}

/* Plans hold the bodies of inlined functions. */
static void
on_function_change(Datum argument, pg_attribute_unused() int cache,
				   pg_attribute_unused() uint32 hash)
{
	on_relation_change(argument, InvalidOid);
}

static BkRollup *
recall(Oid view, Oid parts)
{
	ListCell *item;

	foreach (item, remembered)
	{
		BkRollup *rollup = lfirst(item);

		if (!rollup->is_current)
		{
			MemoryContextSetParent(rollup->memory, TopTransactionContext);
			remembered = foreach_delete_current(remembered, item);
		}
		else if (rollup->view == view || rollup->parts == parts)
			return rollup;
	}
	return NULL;
}

static BkRollup *
remember(const BkRollup *found)
{
	MemoryContext memory =
		AllocSetContextCreate(CacheMemoryContext, "bitkit rollup", ALLOCSET_SMALL_SIZES);
	BkRollup *rollup = MemoryContextAlloc(memory, sizeof(BkRollup));
	MemoryContext caller = MemoryContextSwitchTo(CacheMemoryContext);

	*rollup = *found;
	rollup->memory = memory;
	rollup->is_current = true;
	remembered = lappend(remembered, rollup);
	MemoryContextSwitchTo(caller);
	return rollup;
}

/* NULL if it is not a view, or has been dropped. */
static Query *
view_query(Oid id)
{
	if (get_rel_relkind(id) != RELKIND_VIEW)
		return NULL;

	Relation view = try_relation_open(id, AccessShareLock);

	if (view == NULL)
		return NULL;

	Query *query = view->rd_rules != NULL ? copyObject(get_view_query(view)) : NULL;

	relation_close(view, AccessShareLock);
	return query;
}

/* The view's WHERE starts with bitkit_rollup_check(version, on_delete, query, parts, marks). */
static bool
read_check_call(Query *view, BkRollup *rollup)
{
	List *conditions = make_ands_implicit((Expr *) view->jointree->quals);
	FuncExpr *call = conditions != NIL ? linitial(conditions) : NULL;
	Datum arguments[5];

	if (call == NULL || !IsA(call, FuncExpr) || !bk_function_is(call->funcid, CHECK_SYMBOL))
		return false;
	for (Size i = 0; i < lengthof(arguments); i++)
	{
		const Const *argument = list_nth(call->args, (int) i);

		if (!IsA(argument, Const) || argument->constisnull)
			return false;
		arguments[i] = argument->constvalue;
	}
	if (DatumGetInt32(arguments[0]) != BK_ROLLUP_VERSION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("rollup \"%s\" has layout version %d, which this bitkit cannot use",
					   get_rel_name(rollup->view), DatumGetInt32(arguments[0])),
				errhint("Install a later bitkit."));
	rollup->mode = strcmp(TextDatumGetCString(arguments[1]), "keep") == 0 ? BK_KEEP : BK_SUBTRACT;
	rollup->query_view = DatumGetObjectId(arguments[2]);
	rollup->parts = DatumGetObjectId(arguments[3]);
	rollup->marks = DatumGetObjectId(arguments[4]);
	return true;
}

static bool
find_source(const Query *query, BkRollup *rollup)
{
	ListCell *item;

	foreach (item, query->rtable)
	{
		const RangeTblEntry *entry = lfirst(item);

		if (entry->rtekind == RTE_RELATION && entry->relid != rollup->query_view)
		{
			rollup->source = entry->relid;
			rollup->has_partitions = get_rel_relkind(entry->relid) == RELKIND_PARTITIONED_TABLE;
			rollup->reads_children = entry->inh;
			return true;
		}
	}
	return false;
}

static bool
read_catalogs(BkRollup *rollup)
{
	Query *view = view_query(rollup->view);

	if (view == NULL || !read_check_call(view, rollup))
		return false;

	Query *query = view_query(rollup->query_view);

	rollup->owner = bk_relation_owner(rollup->query_view);
	return query != NULL && find_source(query, rollup);
}

BkRollup *
bk_rollup_if_any(Oid view)
{
	static bool has_callbacks;
	BkRollup *rollup = recall(view, InvalidOid);
	BkRollup found;
	uint64 changes_before;

	if (rollup != NULL)
		return rollup;
	if (!has_callbacks)
	{
		CacheRegisterRelcacheCallback(on_relation_change, 0);
		CacheRegisterSyscacheCallback(PROCOID, on_function_change, 0);
		has_callbacks = true;
	}
	do
	{
		changes_before = bk_catalog_changes;
		found = (BkRollup){.view = view};
		if (!read_catalogs(&found))
			return NULL;
	} while (changes_before != bk_catalog_changes);
	return remember(&found);
}

BkRollup *
bk_rollup(Oid view)
{
	BkRollup *rollup = bk_rollup_if_any(view);

	if (rollup == NULL && get_rel_name(view) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", view));
	if (rollup == NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a rollup", get_rel_name(view)),
				errhint("The view bitkit_rollups lists the rollups."));
	return rollup;
}

BkRollup *
bk_known_rollup_of_parts(Oid parts)
{
	return recall(InvalidOid, parts);
}

static List *
views_using(Oid catalog, Oid object)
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

static List *
rollup_views(void)
{
	CatCList *functions =
		SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum("bitkit_rollup_check"));
	List *views = NIL;

	for (int i = 0; i < functions->n_members; i++)
	{
		Oid function = ((Form_pg_proc) GETSTRUCT(&functions->members[i]->tuple))->oid;

		if (bk_function_is(function, CHECK_SYMBOL))
			views = list_concat(views, views_using(ProcedureRelationId, function));
	}
	ReleaseSysCacheList(functions);
	return views;
}

static List *
rollups_among(const List *views)
{
	List *rollups = NIL;
	ListCell *item;

	foreach (item, views)
	{
		BkRollup *rollup = bk_rollup_if_any(lfirst_oid(item));

		if (rollup != NULL)
			rollups = lappend(rollups, rollup);
	}
	return rollups;
}

List *
bk_all_rollups(void)
{
	return rollups_among(rollup_views());
}

/* Only rollups are opened, so that a command never waits for the lock of an unrelated view. */
List *
bk_rollups_using(Oid catalog, Oid object)
{
	List *users = views_using(catalog, object);
	List *near = list_copy(users);
	List *rollups = NIL;
	ListCell *item;

	if (users == NIL && (catalog != RelationRelationId || get_rel_relkind(object) != RELKIND_VIEW))
		return NIL;
	foreach (item, users)
		near = list_concat(near, views_using(RelationRelationId, lfirst_oid(item)));

	List *views = rollup_views();

	foreach (item, views)
	{
		Oid view = lfirst_oid(item);
		bool is_near = view == object || list_member_oid(near, view);
		BkRollup *rollup = is_near ? bk_rollup_if_any(view) : NULL;

		if (rollup != NULL && (list_member_oid(users, rollup->query_view) ||
							   (catalog == RelationRelationId &&
								list_member_oid(bk_rollup_relations(rollup), object))))
			rollups = lappend(rollups, rollup);
	}
	return rollups;
}

/* Anybody can write a view that names the table, so the table's own trigger decides. */
BkRollup *
bk_rollup_of_parts(Oid parts)
{
	BkRollup *rollup = bk_known_rollup_of_parts(parts);

	if (rollup == NULL || !rollup->is_sound)
		rollup = bk_rollup_if_any(bk_guarded_view(parts));
	return rollup != NULL && rollup->parts == parts ? rollup : NULL;
}

/* What is made in `memory` is lost with the transaction, unless it gets as far as being kept. */
const BkRollupQuery *
bk_query_of(BkRollup *rollup)
{
	if (rollup->query != NULL)
		return rollup->query;

	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit rollup query", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	const Query *stored = view_query(rollup->query_view);

	if (stored == NULL)
		elog(ERROR, "the query of rollup %u has been dropped", rollup->view);
	rollup->query = bk_rollup_query(stored, rollup->mode);
	MemoryContextSwitchTo(caller);
	MemoryContextSetParent(memory, rollup->memory);
	return rollup->query;
}

const List *
bk_tables_of(BkRollup *rollup)
{
	if (rollup->tables != NIL)
		return rollup->tables;

	List *tables;
	uint64 changes_before;

	do
	{
		changes_before = bk_catalog_changes;
		tables =
			rollup->reads_children ? bk_table_tree(rollup->source) : list_make1_oid(rollup->source);
	} while (changes_before != bk_catalog_changes);

	MemoryContext caller = MemoryContextSwitchTo(rollup->memory);

	rollup->tables = list_copy(tables);
	MemoryContextSwitchTo(caller);
	return rollup->tables;
}
