/* Finding, making and checking the triggers that keep filter tables current. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "maintain/catalog.h"
#include "maintain/filter_table/links.h"
#include "maintain/sql.h"

typedef struct SoundFilter
{
	Oid filter;
	TransactionId newest_partition;
} SoundFilter;

/* Filter tables whose links were sound, since any table's definition last changed. */
static SoundFilter sound_filters[16];
static uint64 definition_changes;

void
bk_refuse_foreign_trigger(void)
{
	ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
			errmsg("bloom_table_trigger() serves only triggers made by bloom_table_attach()"));
}

AttrNumber
bk_link_column(const char *condition)
{
	NullTest *test = condition != NULL ? stringToNode(condition) : NULL;

	if (test == NULL || !IsA(test, NullTest) || !IsA(test->arg, Var) ||
		((Var *) test->arg)->varattno <= 0)
		bk_refuse_foreign_trigger();
	return ((Var *) test->arg)->varattno;
}

/* Appends the links among the triggers that have this OID in an indexed column of pg_trigger. */
static List *
append_links(List *links, Oid index, AttrNumber indexed_column, Oid value)
{
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	List *rows = bk_catalog_rows_by_oid(TriggerRelationId, index, indexed_column, value);
	ListCell *item;

	foreach (item, rows)
	{
		HeapTuple row = lfirst(item);
		Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(row);
		bool is_null;

		if (!OidIsValid(trigger->tgconstrrelid) ||
			!bk_function_is(trigger->tgfoid, "bk_bloom_table_trigger"))
			continue;

		Datum when = heap_getattr(row, Anum_pg_trigger_tgqual, catalog->rd_att, &is_null);
		BkLink *link = palloc(sizeof(BkLink));

		*link = (BkLink){.filter = trigger->tgconstrrelid,
						 .table = trigger->tgrelid,
						 .column = bk_link_column(is_null ? NULL : TextDatumGetCString(when)),
						 .trigger_id = trigger->oid,
						 .trigger = NameStr(trigger->tgname),
						 .always_fires = trigger->tgenabled == TRIGGER_FIRES_ALWAYS,
						 .is_inherited = OidIsValid(trigger->tgparentid),
						 .author = HeapTupleHeaderGetXmin(row->t_data)};
		links = lappend(links, link);
	}
	table_close(catalog, AccessShareLock);
	return links;
}

List *
bk_links_of_source(Oid table)
{
	return append_links(NIL, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, table);
}

/* pg_trigger has no index on the FROM table, and pg_depend has. */
List *
bk_links(Oid filter)
{
	List *triggers = bk_dependents(RelationRelationId, filter, TriggerRelationId);
	List *links = NIL;
	ListCell *item;

	foreach (item, triggers)
		links = append_links(links, TriggerOidIndexId, Anum_pg_trigger_oid, lfirst_oid(item));
	foreach (item, links)
		if (((BkLink *) lfirst(item))->filter != filter)
			links = foreach_delete_current(links, item);
	return links;
}

static bool
is_name_free(List *tables, const char *name)
{
	ListCell *item;

	foreach (item, tables)
		if (OidIsValid(get_trigger_oid(lfirst_oid(item), name, true)) ||
			OidIsValid(get_relation_constraint_oid(lfirst_oid(item), name, true)))
			return false;
	return true;
}

/*
 * A table cannot become a partition if it has a trigger named like one of the parent's. It may well
 * be attached to the same filter already, so a parent's trigger also has the parent's name in it.
 */
static char *
choose_trigger_name(Oid filter, Oid table, const char *column)
{
	List *tables = bk_table_tree(table);

	if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE)
		column = psprintf("%s_%s", get_rel_name(table), column);
	for (int attempt = 0;; attempt++)
	{
		char *name = makeObjectName(get_rel_name(filter), column,
									attempt == 0 ? "bloom" : psprintf("bloom%d", attempt));

		if (is_name_free(tables, name))
			return name;
	}
}

static void
enable_trigger(Oid table, const char *trigger)
{
	bk_run_sql(psprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s", bk_relation_sql(table),
						quote_identifier(trigger)));
}

void
bk_link_create(Oid filter, const BkKeySource *source)
{
	const char *column = get_attname(source->table, source->column, false);
	const char *trigger = choose_trigger_name(filter, source->table, column);

	/* UPDATE OF would miss a key that a BEFORE trigger changes. */
	bk_run_sql(
		psprintf("CREATE CONSTRAINT TRIGGER %s AFTER INSERT OR UPDATE ON %s FROM %s FOR EACH ROW "
				 "WHEN (NEW.%s IS NOT NULL) EXECUTE FUNCTION %s()",
				 quote_identifier(trigger), bk_relation_sql(source->table), bk_relation_sql(filter),
				 quote_identifier(column), bk_extension_sql("bloom_table_trigger")));
	enable_trigger(source->table, trigger);
}

void
bk_links_enable(List *links)
{
	ListCell *item;

	foreach (item, links)
	{
		const BkLink *link = lfirst(item);

		if (!link->always_fires)
			enable_trigger(link->table, link->trigger);
	}
}

void
bk_link_drop(const BkLink *link)
{
	bk_run_sql(psprintf("DROP TRIGGER %s ON %s", quote_identifier(link->trigger),
						bk_relation_sql(link->table)));
}

static void
drop_inherited_link(const BkLink *link)
{
	ObjectAddress trigger = {TriggerRelationId, link->trigger_id, 0};

	deleteDependencyRecordsForClass(TriggerRelationId, link->trigger_id, TriggerRelationId,
									DEPENDENCY_PARTITION_PRI);
	deleteDependencyRecordsForClass(TriggerRelationId, link->trigger_id, RelationRelationId,
									DEPENDENCY_PARTITION_SEC);
	CommandCounterIncrement();
	performDeletion(&trigger, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
}

/*
 * DETACH PARTITION drops inherited triggers, but it mistakes those with a FROM clause for parts of
 * a foreign key, and leaves them. Nobody could then drop them, or attach the table again.
 */
void
bk_links_drop_detached(Oid parent)
{
	List *parent_links = bk_links_of_source(parent);
	ListCell *parent_item, *item;

	foreach (parent_item, parent_links)
	{
		List *links = bk_links(((BkLink *) lfirst(parent_item))->filter);

		foreach (item, links)
		{
			const BkLink *link = lfirst(item);

			if (link->is_inherited && !get_rel_relispartition(link->table))
				drop_inherited_link(link);
		}
	}
}

void
bk_refuse_inheritance_parent(Oid table)
{
	if (get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE &&
		find_inheritance_children(table, NoLock) != NIL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("a filter cannot follow \"%s\", which has inheritance children",
					   get_rel_name(table)),
				errdetail("Rows can appear in it without firing its triggers."),
				errhint("Attach the filter to each child, or use a partitioned table."));
}

static void
forget_sound_filters(pg_attribute_unused() Datum argument, pg_attribute_unused() Oid table)
{
	memset(sound_filters, 0, sizeof(sound_filters));
	definition_changes++;
}

static SoundFilter
examine_links(Oid filter)
{
	SoundFilter sound = {filter, InvalidTransactionId};
	List *links = bk_links(filter);
	ListCell *item;

	foreach (item, links)
	{
		const BkLink *link = lfirst(item);

		bk_refuse_inheritance_parent(link->table);
		if (!link->always_fires)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("filter table \"%s\" may have missed rows of \"%s\", and needs a rebuild",
					   get_rel_name(filter), get_rel_name(link->table)),
				errdetail("Trigger \"%s\" is no longer ENABLE ALWAYS.", link->trigger),
				errhint("Call bloom_table_rebuild(), which enables it and reloads the keys."));
		if (link->is_inherited && TransactionIdIsNormal(link->author) &&
			TransactionIdFollows(link->author, sound.newest_partition))
			sound.newest_partition = link->author;
	}
	return sound;
}

TransactionId
bk_check_links(Oid filter)
{
	static bool has_callback;
	static uint32 checks;

	/* Taking a lock does this too, but the transaction may have held its locks for long. */
	AcceptInvalidationMessages();
	for (Size i = 0; i < lengthof(sound_filters); i++)
		if (sound_filters[i].filter == filter)
			return sound_filters[i].newest_partition;
	if (!has_callback)
	{
		CacheRegisterRelcacheCallback(forget_sound_filters, 0);
		has_callback = true;
	}

	uint64 changes_before = definition_changes;
	SoundFilter sound = examine_links(filter);

	if (definition_changes == changes_before)
		sound_filters[checks++ % lengthof(sound_filters)] = sound;
	return sound.newest_partition;
}
