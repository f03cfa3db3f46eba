/* Making and dropping a rollup's relations. README.md shows them. */
#include "prelude.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "compat/citus.h"
#include "dictionary/create.h"
#include "follow/links.h"
#include "rollup/commands/relations.h"
#include "rollup/measure/measure.h"
#include "server/attempt.h"
#include "server/catalog.h"
#include "server/own.h"
#include "server/sql.h"

typedef struct Place
{
	Oid schema;
	const char *name;
	Oid owner;
} Place;

static char *
helper_name(const Place *place, const char *suffix)
{
	return ChooseRelationName(place->name, NULL, suffix, place->schema, false);
}

static void
give_to(Oid relation, Oid owner)
{
	ATExecChangeOwner(relation, owner, true, AccessExclusiveLock);
	CommandCounterIncrement();
}

/* Citus would warn that it cannot create the view on other nodes. */
static Oid
create_relation(const Place *place, const char *kind, const char *name, const char *definition)
{
	int level = bk_begin_local_ddl();

	bk_run_sql(psprintf("CREATE %s %s %s", kind,
						quote_qualified_identifier(get_namespace_name(place->schema), name),
						definition));
	bk_end_local_ddl(level);

	Oid relation = get_relname_relid(name, place->schema);

	give_to(relation, place->owner);
	return relation;
}

/* Row security without a policy shows nothing to others, whatever they have been granted. */
static Oid
hidden(Oid table)
{
	bk_run_sql(psprintf("ALTER TABLE %s ENABLE ROW LEVEL SECURITY, REPLICA IDENTITY NOTHING",
						bk_relation_sql(table)));
	return table;
}

static void
append_column(StringInfo sql, const char *name, Oid type, int32 typmod, Oid collation)
{
	appendStringInfo(
		sql, "%s%s %s", sql->len == 0 ? "(" : ", ", quote_identifier(name),
		format_type_extended(type, typmod, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
	if (OidIsValid(collation))
		appendStringInfo(sql, " COLLATE %s", generate_collation_name(collation));
}

/* A key named "tag" comes first, since segments look for tags. */
static void
create_index(const BkRollupQuery *query, Oid parts)
{
	const char *columns = "leaf";

	for (int pass = 0; pass < 2; pass++)
		for (int i = query->key_count - 1; i >= 0; i--)
		{
			const char *name = list_nth_node(TargetEntry, query->keys, i)->resname;

			if ((name != NULL && strcmp(name, "tag") == 0) == pass)
				columns = psprintf(
					"%s, %s", quote_identifier(get_attname(parts, (AttrNumber) (i + 1), false)),
					columns);
		}
	bk_run_sql(psprintf("CREATE INDEX %s ON %s (%s)",
						quote_identifier(ChooseRelationName(get_rel_name(parts), NULL, "index",
															get_rel_namespace(parts), false)),
						bk_relation_sql(parts), columns));
}

static Oid
create_parts(const Place *place, const BkRollupQuery *query)
{
	StringInfoData sql;
	ListCell *item;

	initStringInfo(&sql);
	for (int i = 0; i < query->part_layout->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(query->part_layout, i);

		append_column(&sql, NameStr(column->attname), column->atttypid, -1, column->attcollation);
	}

	Oid parts = hidden(create_relation(place, "TABLE", helper_name(place, "parts"),
									   psprintf("%s) USING heap", sql.data)));

	create_index(query, parts);
	foreach (item, query->measures)
	{
		const BkMeasure *measure = lfirst(item);

		if (measure->builder != NULL && measure->builder->is_bulky)
			bk_run_sql(
				psprintf("ALTER TABLE %s ALTER %s SET STORAGE extended", bk_relation_sql(parts),
						 get_attname(parts, (AttrNumber) (measure->first_column + 1), false)));
	}
	return parts;
}

static Oid
create_groups(const Place *place, const BkDesign *design)
{
	StringInfoData sql;
	ListCell *name, *output;

	initStringInfo(&sql);
	forboth (name, design->names, output, design->query->tree->targetList)
	{
		const Node *value = (Node *) lfirst_node(TargetEntry, output)->expr;

		append_column(&sql, lfirst(name), exprType(value), exprTypmod(value), exprCollation(value));
	}
	return create_relation(place, "FOREIGN TABLE", helper_name(place, "groups"),
						   psprintf("%s) SERVER bitkit", sql.data));
}

/* What an input counts, whichever rows it is restricted to. */
static Node *
counted_value(const BkRollupQuery *query, const BkInput *input)
{
	Node *value = bk_without_relabeling((Node *) input->value);

	while (IsA(value, CaseExpr) && list_length(((CaseExpr *) value)->args) == 1 &&
		   IsA(((CaseExpr *) value)->defresult, Const))
		value = bk_without_relabeling(
			(Node *) linitial_node(CaseWhen, ((CaseExpr *) value)->args)->result);
	value = copyObject(value);
	ChangeVarNodes(value, (int) query->source_index, 1, 0);
	return value;
}

static Oid
dictionary_in(const BkRollupQuery *other, const BkRollupQuery *query, const BkInput *input)
{
	ListCell *item;

	foreach (item, other->inputs)
	{
		const BkInput *known = lfirst(item);

		if (known->is_private && OidIsValid(known->dictionary) &&
			equal(counted_value(other, known), counted_value(query, input)))
			return known->dictionary;
	}
	return InvalidOid;
}

static Oid
private_dictionary(const Place *place, const BkRollupQuery *query, const BkInput *input,
				   const List *others)
{
	Oid dictionary = dictionary_in(query, query, input);
	ListCell *item;

	foreach (item, others)
	{
		const BkRollup *other = lfirst(item);
		Oid found = dictionary_in(other->query, query, input);

		if (!OidIsValid(dictionary) && bk_relation_owner(found) == place->owner &&
			other->follower.owner == place->owner &&
			get_rel_namespace(other->view) == place->schema)
			dictionary = found;
	}
	if (OidIsValid(dictionary))
		return dictionary;
	dictionary = bk_create_dictionary(place->schema, helper_name(place, "keys"),
									  bk_dictionary_key_type(exprType((Node *) input->value)));
	give_to(dictionary, place->owner);
	return hidden(dictionary);
}

BkRollup *
bk_create_storage(const BkDesign *design, Oid schema, const char *name, Oid owner,
				  const BkRollup *predecessor)
{
	const BkRollupQuery *query = design->query;
	BkRollup *rollup = palloc(sizeof(BkRollup));
	List *others = bk_rollups_of_table(query->source);
	Place place = {schema, name, owner};
	int level = bk_begin_exact_text();
	ListCell *item;

	*rollup = (BkRollup){{&bk_rollup_kind, .owner = owner},
						 .parts = create_parts(&place, query),
						 .source = query->source,
						 .mode = query->mode,
						 .query = query};
	rollup->state = hidden(create_relation(
		&place, "TABLE", helper_name(&place, "state"),
		psprintf("(kind text, relation %s, label int8, stamp int8, detail text) USING heap",
				 bk_extension_sql("bitkit_relation"))));
	rollup->groups = create_groups(&place, design);
	rollup->indexes = list_make1_oid(linitial_oid(bk_indexes_of(rollup->parts)));
	foreach (item, query->inputs)
	{
		BkInput *input = lfirst(item);

		if (!input->is_private)
			continue;
		input->dictionary = private_dictionary(
			&place, query, input,
			predecessor != NULL ? lcons((void *) predecessor, list_copy(others)) : others);
		rollup->private_dictionaries = lappend_oid(rollup->private_dictionaries, input->dictionary);
	}
	bk_end_exact_text(level);
	return rollup;
}

static void
append_text(StringInfo sql, const char *name, const char *value)
{
	appendStringInfo(sql, ", %s::pg_catalog.text AS %s", quote_literal_cstr(value), name);
}

static const char *
view_query(const BkRollup *storage, const BkDesign *design)
{
	StringInfoData sql;
	ListCell *item;

	initStringInfo(&sql);
	appendStringInfo(&sql,
					 "WITH " BK_QUERY_CTE " AS (\n%s\n), " BK_DEFINITION_CTE
					 " AS (SELECT %d AS layout, %s AS parts, %s AS state",
					 design->text, BK_ROLLUP_LAYOUT, bk_regclass_sql(storage->parts),
					 bk_regclass_sql(storage->state));
	append_text(&sql, "on_delete", bk_choice_name(storage->mode == BK_KEEPS_DELETED));
	append_text(&sql, "on_drop", bk_choice_name(storage->mode != BK_FOLLOWS_ALL));
	foreach (item, design->settings)
		append_text(&sql, "setting", lfirst(item));
	foreach (item, storage->private_dictionaries)
		appendStringInfo(&sql, ", %s AS dictionary", bk_regclass_sql(lfirst_oid(item)));
	appendStringInfo(&sql, ") SELECT * FROM %s", bk_relation_sql(storage->groups));
	return sql.data;
}

void
bk_create_view(BkRollup *storage, const BkDesign *design, Oid schema, const char *name)
{
	Oid old = get_relname_relid(name, schema);
	const char *options = OidIsValid(old) ? bk_relation_options(old) : NULL;

	storage->view =
		create_relation(&(Place){schema, name, storage->follower.owner},
						OidIsValid(old) ? "OR REPLACE VIEW" : "VIEW", name,
						psprintf("%s AS %s", options != NULL ? psprintf("WITH (%s)", options) : "",
								 view_query(storage, design)));
	bk_mend_relations(bk_rollup(storage->view));
}

/* It never fires. Through it the relation is found when the view is dropped. */
static void
mark_as_helper(Oid relation, Oid view)
{
	const char *name = BK_GUARD_NAME;

	if (list_member_oid(bk_guarding_views(relation), view))
		return;
	for (int attempt = 2; OidIsValid(get_trigger_oid(relation, name, true)); attempt++)
		name = psprintf(BK_GUARD_NAME "_%d", attempt);
	bk_lock_politely(list_make1_oid(relation), ShareRowExclusiveLock);
	bk_create_trigger(
		relation,
		psprintf("CREATE TRIGGER %s BEFORE UPDATE ON %s WHEN (%s IS NULL) EXECUTE FUNCTION %s()",
				 name, bk_relation_sql(relation), bk_regclass_sql(view),
				 bk_extension_sql(BK_GUARD_FUNCTION)));
}

/* A deleted row of the view must say which group it is. */
static bool
can_expire(const BkRollup *rollup)
{
	const List *keys = rollup->query->keys;

	return rollup->mode != BK_FOLLOWS_ALL &&
		   (keys == NIL || !llast_node(TargetEntry, keys)->resjunk);
}

static const BkTriggerSet expiry = {
	BK_GUARD_FUNCTION,
	(const BkTriggerSpec[]){{"bitkit_expire", "INSTEAD OF DELETE", "FOR EACH ROW", NULL}, {0}}};

/* The link comes last: from then on, writers and event triggers know of the rollup. */
void
bk_mend_relations(const BkRollup *rollup)
{
	const char *view = bk_regclass_sql(rollup->view);
	ListCell *item;

	foreach (item, list_make2_oid(rollup->parts, rollup->state))
		if (bk_relation_owner(lfirst_oid(item)) != rollup->follower.owner)
			return;
	if (bk_indexes_of(rollup->parts) == NIL)
		create_index(rollup->query, rollup->parts);
	bk_install_triggers(rollup->parts, bk_rollup_guards(rollup->mode), view);
	bk_install_triggers(rollup->state, bk_rollup_guards(rollup->mode), view);
	foreach (item, lcons_oid(rollup->groups, list_copy(rollup->private_dictionaries)))
		if (bk_relation_owner(lfirst_oid(item)) == rollup->follower.owner)
			mark_as_helper(lfirst_oid(item), rollup->view);
	foreach (item, rollup->barred == NULL ? bk_rollup_dictionaries(rollup) : NIL)
		if (has_privs_of_role(GetUserId(), bk_relation_owner(lfirst_oid(item))))
			bk_install_triggers(lfirst_oid(item), &bk_dictionary_guards, "");
	if (can_expire(rollup))
		bk_install_triggers(rollup->view, &expiry, "");
	if (rollup->follower.links == NIL)
		bk_create_link(&bk_rollup_kind, rollup->parts, rollup->source, InvalidAttrNumber);
}

/* The owner matters: anybody can write a view that names another's tables as its own. */
List *
bk_helper_relations(const BkRollup *rollup)
{
	List *relations = list_concat_unique_oid(
		list_make3_oid(rollup->parts, rollup->state, rollup->groups), rollup->private_dictionaries);
	ListCell *item;

	foreach (item, relations)
		if (!has_privs_of_role(GetUserId(), bk_relation_owner(lfirst_oid(item))))
			relations = foreach_delete_current(relations, item);
	return relations;
}

void
bk_lock_relations(const BkRollup *rollup)
{
	bk_lock_politely(lcons_oid(rollup->view, bk_helper_relations(rollup)), AccessExclusiveLock);
}

void
bk_untie_view(const BkRollup *rollup)
{
	List *triggers = bk_triggers_using(RelationRelationId, rollup->view);
	ListCell *item;

	foreach (item, list_member_oid(bk_helper_relations(rollup), rollup->parts)
					   ? bk_links_on(rollup->parts)
					   : NIL)
		bk_drop_trigger(((BkLink *) lfirst(item))->trigger);
	foreach (item, triggers)
		if (bk_trigger_form(lfirst(item))->tgfoid == bk_own_function_named(BK_GUARD_FUNCTION))
			bk_drop_trigger(bk_trigger_form(lfirst(item))->oid);
	CommandCounterIncrement();
}

void
bk_drop_unused(const List *relations)
{
	ListCell *item;

	foreach (item, relations)
		if (get_rel_name(lfirst_oid(item)) != NULL && bk_guarding_views(lfirst_oid(item)) == NIL &&
			bk_rollups_using(lfirst_oid(item)) == NIL)
			performDeletion(&(ObjectAddress){RelationRelationId, lfirst_oid(item), 0},
							DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}

static void
take_name(Oid relation, Oid view, const char *suffix)
{
	char *name = makeObjectName(get_rel_name(view), NULL, suffix);

	if (!OidIsValid(get_relname_relid(name, get_rel_namespace(relation))))
		RenameRelationInternal(relation, name, true, get_rel_relkind(relation) == RELKIND_INDEX);
	CommandCounterIncrement();
}

void
bk_name_helpers(const BkRollup *rollup)
{
	take_name(rollup->parts, rollup->view, "parts");
	take_name(linitial_oid(rollup->indexes), rollup->view, "parts_index");
	take_name(rollup->state, rollup->view, "state");
	take_name(rollup->groups, rollup->view, "groups");
}
