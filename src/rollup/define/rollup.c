/* Reading a rollup's definition from its view, and checking the relations behind it. */
#include "prelude.h"

#include "access/genam.h"
#include "access/relation.h"
#include "catalog/pg_am.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "common/hashfn.h"
#include "foreign/foreign.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteSupport.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "compat/engines.h"
#include "dictionary/create.h"
#include "follow/functions.h"
#include "follow/leaves.h"
#include "follow/links.h"
#include "follow/records.h"
#include "rollup/define/rollup.h"
#include "rollup/define/settings.h"
#include "server/attempt.h"
#include "server/catalog.h"
#include "server/own.h"

#define GUARD "BEFORE INSERT OR UPDATE OR DELETE", "FOR EACH ROW", "WHEN (%s IS NOT NULL)"
#define TAMPERING "bitkit_tampering", "AFTER TRUNCATE", "FOR EACH STATEMENT", NULL

static const BkTriggerSet guards[] = {
	{BK_GUARD_FUNCTION, (const BkTriggerSpec[]){{BK_GUARD_NAME, GUARD}, {TAMPERING}, {0}}},
	{BK_GUARD_FUNCTION, (const BkTriggerSpec[]){{BK_HISTORY_GUARD_NAME, GUARD}, {TAMPERING}, {0}}}};

const BkTriggerSet *
bk_rollup_guards(BkRollupMode mode)
{
	return &guards[mode != BK_FOLLOWS_ALL];
}

static bool
find_regclass(Node *node, void *found)
{
	if (node == NULL || !IsA(node, Const) || ((Const *) node)->consttype != REGCLASSOID)
		return expression_tree_walker(node, find_regclass, found);
	*(Oid *) found = DatumGetObjectId(((Const *) node)->constvalue);
	return true;
}

List *
bk_guarding_views(Oid relation)
{
	List *triggers = bk_triggers_on(relation);
	Oid function = bk_own_function_named(BK_GUARD_FUNCTION);
	List *views = NIL;
	ListCell *item;

	foreach (item, triggers)
	{
		const char *when = bk_catalog_text(TriggerRelationId, lfirst(item), Anum_pg_trigger_tgqual);
		Oid view;

		if (bk_trigger_form(lfirst(item))->tgfoid == function && when != NULL &&
			find_regclass(stringToNode(when), &view))
			views = lappend_oid(views, view);
	}
	return views;
}

Oid
bk_guarded_view(Oid relation)
{
	List *views = bk_guarding_views(relation);

	return list_length(views) == 1 ? linitial_oid(views) : InvalidOid;
}

static Query *
cte_named(const Query *view, const char *name)
{
	ListCell *item;

	foreach (item, view != NULL ? view->cteList : NIL)
		if (strcmp(lfirst_node(CommonTableExpr, item)->ctename, name) == 0)
			return castNode(Query, lfirst_node(CommonTableExpr, item)->ctequery);
	return NULL;
}

static void
read_entry(BkRollup *rollup, const char *name, const Const *value, int *layout)
{
	bool is_keep =
		value->consttype == TEXTOID && strcmp(TextDatumGetCString(value->constvalue), "keep") == 0;

	if (value->consttype == INT4OID && strcmp(name, "layout") == 0)
		*layout = DatumGetInt32(value->constvalue);
	else if (value->consttype == REGCLASSOID && strcmp(name, "parts") == 0)
		rollup->parts = DatumGetObjectId(value->constvalue);
	else if (value->consttype == REGCLASSOID && strcmp(name, "state") == 0)
		rollup->state = DatumGetObjectId(value->constvalue);
	else if (value->consttype == REGCLASSOID && strcmp(name, "dictionary") == 0)
		rollup->private_dictionaries =
			lappend_oid(rollup->private_dictionaries, DatumGetObjectId(value->constvalue));
	else if (value->consttype == TEXTOID && strcmp(name, "setting") == 0)
		rollup->settings = lappend(rollup->settings, TextDatumGetCString(value->constvalue));
	else if (is_keep && strcmp(name, "on_delete") == 0)
		rollup->mode = BK_KEEPS_DELETED;
	else if (is_keep && rollup->mode == BK_FOLLOWS_ALL)
		rollup->mode = BK_KEEPS_DROPPED;
}

static bool
read_definition(BkRollup *rollup, const Query *view)
{
	const Query *definition = cte_named(view, BK_DEFINITION_CTE);
	int layout = 0;
	ListCell *item;

	if (definition == NULL || cte_named(view, BK_QUERY_CTE) == NULL)
		return false;
	foreach (item, definition->targetList)
	{
		const TargetEntry *entry = lfirst(item);

		if (IsA(entry->expr, Const) && !((Const *) entry->expr)->constisnull &&
			entry->resname != NULL)
			read_entry(rollup, entry->resname, (Const *) entry->expr, &layout);
	}
	foreach (item, view->rtable)
		if (lfirst_node(RangeTblEntry, item)->relkind == RELKIND_FOREIGN_TABLE)
			rollup->groups = lfirst_node(RangeTblEntry, item)->relid;
	return layout == BK_ROLLUP_LAYOUT && OidIsValid(rollup->parts) && OidIsValid(rollup->state);
}

typedef struct Analysis
{
	BkRollup *rollup;
	const Query *view;
} Analysis;

static void
analyze(void *argument)
{
	BkRollup *rollup = ((Analysis *) argument)->rollup;
	BkRollupQuery *query =
		bk_rollup_query(cte_named(((Analysis *) argument)->view, BK_QUERY_CTE), rollup->mode);
	int private_count = 0;
	ListCell *item;

	foreach (item, query->inputs)
		if (((BkInput *) lfirst(item))->is_private &&
			private_count++ < list_length(rollup->private_dictionaries))
			((BkInput *) lfirst(item))->dictionary =
				list_nth_oid(rollup->private_dictionaries, private_count - 1);
	if (private_count == list_length(rollup->private_dictionaries))
		rollup->query = query;
}

/* The owner matters: anybody can write a view that names another's table as its own. */
static bool
is_own_heap(const BkRollup *rollup, Relation table)
{
	return table->rd_rel->relkind == RELKIND_RELATION &&
		   table->rd_rel->relam == HEAP_TABLE_AM_OID &&
		   table->rd_rel->relowner == rollup->follower.owner &&
		   table->rd_rel->relpersistence == RELPERSISTENCE_PERMANENT &&
		   bk_engine_fault(RelationGetRelid(table)) == NULL;
}

static bool
has_columns(Relation table, const Oid *types, int count)
{
	bool matches = RelationGetNumberOfAttributes(table) == count;

	for (int i = 0; matches && i < count; i++)
		matches = TupleDescAttr(RelationGetDescr(table), i)->atttypid == types[i];
	return matches;
}

static bool
is_state_sound(const BkRollup *rollup)
{
	const Oid types[] = {TEXTOID, bk_own_type("bitkit_relation"), INT8OID, INT8OID, TEXTOID};
	Relation table = try_relation_open(rollup->state, AccessShareLock);
	bool is_sound = table != NULL && is_own_heap(rollup, table) &&
					has_columns(table, types, lengthof(types)) && !table->rd_rel->relhasindex;

	if (table != NULL)
		relation_close(table, AccessShareLock);
	return is_sound;
}

static bool
is_index_of_groups(const BkRollup *rollup, Relation index)
{
	const int2vector *columns = &index->rd_index->indkey;
	int count = rollup->query->key_count + 1;
	Bitmapset *seen = NULL;

	for (int i = 0; i < count && columns->dim1 == count; i++)
	{
		Form_pg_attribute column =
			columns->values[i] <= count
				? TupleDescAttr(rollup->query->part_layout, columns->values[i] - 1)
				: NULL;

		if (column != NULL && index->rd_indcollation[i] == column->attcollation &&
			index->rd_opfamily[i] ==
				get_opclass_family(GetDefaultOpClass(column->atttypid, BTREE_AM_OID)))
			seen = bms_add_member(seen, columns->values[i]);
	}
	return index->rd_index->indisvalid && bms_num_members(seen) == count &&
		   columns->values[count - 1] == count;
}

/* REINDEX CONCURRENTLY makes a second index for a while. One that could refuse a part will not do.
 */
static bool
find_indexes(BkRollup *rollup, Relation table)
{
	bool has_main = false, are_plain = true;
	ListCell *item;

	foreach (item, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(item), AccessShareLock);
		bool is_plain = index->rd_rel->relam == BTREE_AM_OID && !index->rd_index->indisunique &&
						!index->rd_index->indisexclusion &&
						RelationGetIndexExpressions(index) == NIL &&
						RelationGetIndexPredicate(index) == NIL;

		are_plain &= is_plain;
		if (is_plain && !has_main && is_index_of_groups(rollup, index))
		{
			rollup->indexes = lcons_oid(lfirst_oid(item), rollup->indexes);
			has_main = true;
		}
		else if (index->rd_index->indisready)
			rollup->indexes = lappend_oid(rollup->indexes, lfirst_oid(item));
		index_close(index, AccessShareLock);
	}
	return has_main && are_plain;
}

static bool
are_parts_sound(BkRollup *rollup)
{
	TupleDesc layout = rollup->query->part_layout;
	Oid *types = palloc(layout->natts * sizeof(Oid));
	Relation table = try_relation_open(rollup->parts, AccessShareLock);

	if (table == NULL)
		return false;
	for (int i = 0; i < layout->natts; i++)
		types[i] = TupleDescAttr(layout, i)->atttypid;

	bool is_sound = is_own_heap(rollup, table) && has_columns(table, types, layout->natts) &&
					find_indexes(rollup, table);

	relation_close(table, AccessShareLock);
	if (!is_sound)
		rollup->indexes = NIL;
	return is_sound;
}

/* Its owner's functions see every row. */
static const char *
rights_fault(const BkRollup *rollup)
{
	Oid owner = rollup->follower.owner;
	AclMode needed = ACL_SELECT | ACL_TRIGGER;
	ListCell *item;

	if (get_rel_name(rollup->source) == NULL)
		return "Its table has been dropped.";
	if (pg_class_aclmask(rollup->source, owner, needed, ACLMASK_ALL) != needed)
		return psprintf("The rollup's owner needs the SELECT and TRIGGER privileges on \"%s\".",
						get_rel_name(rollup->source));
	if (!has_privs_of_role(owner, bk_relation_owner(rollup->source)) &&
		check_enable_rls(rollup->source, owner, true) == RLS_ENABLED)
		return psprintf("Row security on \"%s\" applies to the rollup's owner.",
						get_rel_name(rollup->source));
	needed = ACL_SELECT | ACL_INSERT;
	foreach (item, rollup->query->dictionaries)
		if (get_rel_name(lfirst_oid(item)) == NULL ||
			pg_class_aclmask(lfirst_oid(item), owner, needed, ACLMASK_ALL) != needed ||
			check_enable_rls(lfirst_oid(item), owner, true) == RLS_ENABLED)
			return "The rollup's owner must be able to read all of its dictionary, and add to it.";
	return NULL;
}

static const char *
structure_fault(BkRollup *rollup)
{
	BkFollower *follower = &rollup->follower;
	const char *fault;
	ListCell *item;

	rollup->has_altered_tables = !are_parts_sound(rollup) || !OidIsValid(follower->record_table);
	foreach (item, rollup->private_dictionaries)
		rollup->has_altered_tables |= bk_relation_owner(lfirst_oid(item)) != follower->owner;
	if (rollup->has_altered_tables)
		return "The tables behind its view have been altered.";
	if ((fault =
			 bk_check_triggers(rollup->parts, bk_rollup_guards(rollup->mode), &follower->stamp)) ||
		(fault =
			 bk_check_triggers(rollup->state, bk_rollup_guards(rollup->mode), &follower->stamp)))
		return fault;
	foreach (item, bk_rollup_dictionaries(rollup))
	{
		if ((fault = bk_check_triggers(lfirst_oid(item), &bk_dictionary_guards, &follower->stamp)))
			return fault;
		if ((fault = bk_engine_fault(lfirst_oid(item))) != NULL)
			return psprintf("Its dictionary \"%s\" %s.", get_rel_name(lfirst_oid(item)), fault);
	}
	if (list_length(follower->links) != 1 || bk_guarded_view(rollup->parts) != rollup->view ||
		((BkLink *) linitial(follower->links))->source != rollup->source)
		return psprintf("Trigger \"" BK_LINK_NAME "\" is missing from \"%s\".",
						get_rel_name(rollup->parts));
	follower->stamp =
		hash_combine64(follower->stamp, ((BkLink *) linitial(follower->links))->trigger);
	return bk_table_fault(follower, rollup->source);
}

/* Whatever replaces the view's query writes its rule again. */
static uint64
stamp_of_view(Oid view)
{
	HeapTuple rule = SearchSysCacheCopy2(RULERELNAME, ObjectIdGetDatum(view),
										 CStringGetDatum(ViewSelectRuleName));

	return rule != NULL ? HeapTupleHeaderGetRawXmin(rule->t_data) : 0;
}

/* Giving a virtual column another expression changes its values, and rewrites nothing. */
static uint64
stamp_of_virtual_columns(Oid source)
{
	uint64 stamp = 0;
	ListCell *item;

	foreach (item, bk_catalog_rows_by_oid(AttrDefaultRelationId, AttrDefaultIndexId,
										  Anum_pg_attrdef_adrelid, source))
	{
		Form_pg_attrdef row = (Form_pg_attrdef) GETSTRUCT((HeapTuple) lfirst(item));

		if (get_attgenerated(source, row->adnum) == 'v')
			stamp = hash_combine64(stamp, row->oid);
	}
	return stamp;
}

BkFollower *
bk_load_rollup(Oid view)
{
	BkRollup *rollup = palloc0(sizeof(BkRollup));
	Query *stored = bk_stored_query(view);

	rollup->view = view;
	if (!read_definition(rollup, stored) ||
		bk_attempt(analyze, &(Analysis){rollup, stored}) != NULL || rollup->query == NULL)
		return NULL;

	const BkRollupQuery *query = rollup->query;
	Oid owner = bk_relation_owner(view);
	BkFunctions functions =
		bk_fingerprint_functions(query->tree, owner, bk_schemas_in(rollup->settings));

	rollup->source = query->source;
	rollup->stranger = functions.stranger;
	rollup->follower =
		(BkFollower){.kind = &bk_rollup_kind,
					 .relation = view,
					 .holder = rollup->parts,
					 .owner = owner,
					 .sources = list_make1_oid(rollup->source),
					 .relations = list_concat(
						 list_concat(list_make3_oid(rollup->parts, rollup->state, rollup->groups),
									 query->dictionaries),
						 rollup->private_dictionaries),
					 .reads_children = bk_reads_children(query),
					 .keeps_history = rollup->mode != BK_FOLLOWS_ALL,
					 .allows_unlogged = rollup->mode == BK_KEEPS_DELETED,
					 .stamp = stamp_of_view(view) ^ stamp_of_virtual_columns(query->source),
					 .functions = functions.fingerprint,
					 .links = bk_links_on(rollup->parts)};
	if (is_state_sound(rollup))
		rollup->follower.record_table = rollup->state;
	rollup->barred = rights_fault(rollup);
	rollup->follower.fault = structure_fault(rollup);
	rollup->follower.lacks_rights = rollup->barred != NULL && rollup->follower.fault == NULL;
	if (rollup->barred != NULL)
		rollup->follower.fault = rollup->barred;
	return &rollup->follower;
}

static BkRollup *
require_rollup(BkRollup *rollup, Oid view)
{
	if (rollup != NULL)
		return rollup;
	bk_require_relation(view);
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("\"%s\" is not a rollup", get_rel_name(view)),
			errhint("The view bitkit_rollups lists the rollups."));
}

BkRollup *
bk_rollup(Oid view)
{
	return require_rollup(bk_rollup_if_any(view), view);
}

BkRollup *
bk_lock_rollup(Oid view, LOCKMODE parts_lock)
{
	return require_rollup((BkRollup *) bk_lock_follower(view, &bk_rollup_kind, parts_lock), view);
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

BkRollup *
bk_rollup_of_groups(Oid groups)
{
	ListCell *item;

	foreach (item, bk_rollups_using(groups))
	{
		BkRollup *rollup = lfirst(item);

		if (rollup->groups == groups && rollup->follower.owner == bk_relation_owner(groups))
			return rollup;
	}
	return NULL;
}

List *
bk_all_rollups(void)
{
	List *tables = bk_dependents(ForeignServerRelationId, get_foreign_server_oid("bitkit", true),
								 RelationRelationId);
	List *rollups = NIL;
	ListCell *item;

	foreach (item, tables)
	{
		BkRollup *rollup = bk_rollup_of_groups(lfirst_oid(item));

		if (rollup != NULL)
			rollups = lappend(rollups, rollup);
	}
	return rollups;
}

List *
bk_rollups_of_table(Oid source)
{
	List *rollups = rollups_among(bk_followers_of(source));
	ListCell *item;

	foreach (item, rollups)
		if (((BkRollup *) lfirst(item))->source != source)
			rollups = foreach_delete_current(rollups, item);
	return rollups;
}

List *
bk_rollups_using(Oid relation)
{
	return rollups_among(bk_views_using(RelationRelationId, relation));
}

List *
bk_rollup_dictionaries(const BkRollup *rollup)
{
	return list_concat_unique_oid(list_copy(rollup->query->dictionaries),
								  rollup->private_dictionaries);
}

List *
bk_rollups_using_dictionary(Oid dictionary)
{
	List *rollups = bk_rollups_using(dictionary);
	ListCell *item;

	foreach (item, rollups)
	{
		const BkRollup *rollup = lfirst(item);

		if (rollup->barred != NULL ||
			!list_member_oid(bk_rollup_dictionaries(rollup), dictionary) ||
			(list_member_oid(rollup->private_dictionaries, dictionary) &&
			 bk_relation_owner(dictionary) != rollup->follower.owner))
			rollups = foreach_delete_current(rollups, item);
	}
	return rollups;
}

char *
bk_rollup_query_text(const BkRollup *rollup)
{
	char *view = bk_view_text(rollup->view);

	if (view == NULL)
		return NULL;

	const char *start = strchr(view, '(') + 1, *end = start;

	for (const char *found; (found = strstr(end + 1, "), " BK_DEFINITION_CTE " AS (")) != NULL;)
		end = found;
	while (isspace((unsigned char) *start))
		start++;
	while (end > start && isspace((unsigned char) end[-1]))
		end--;
	return pnstrdup(start, end - start);
}

BkRoleSwitch
bk_enter_rollup(const BkRollup *rollup)
{
	return bk_enter_settings(rollup->follower.owner, rollup->settings);
}

const char *
bk_rollup_unrunnable(BkRollup *rollup)
{
	const BkRecord *record =
		bk_functions_record(&rollup->follower, bk_latest_records(&rollup->follower));

	if (rollup->barred == NULL && rollup->stranger != NULL && record != NULL &&
		record->stamp != rollup->follower.functions)
		return psprintf("Its functions have changed, and may now reach %s.", rollup->stranger);
	return rollup->barred;
}

bool
bk_try_lock_rollup(const BkRollup *rollup)
{
	List *relations = list_concat(list_make2_oid(rollup->parts, rollup->state), rollup->indexes);
	ListCell *item;

	foreach (item, list_concat(relations, bk_rollup_dictionaries(rollup)))
		if (!ConditionalLockRelationOid(lfirst_oid(item), AccessShareLock))
			return false;
	return true;
}
