/* Finding, making and checking the triggers that keep filter tables current. */
#include "prelude.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/indexing.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "maintain/filter_table/links.h"
#include "maintain/filter_table/statement.h"

/* Filter tables whose links were sound, since any table's definition last changed. */
static Oid sound_filters[16];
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

static bool
is_link_function(Oid function)
{
	char *module, *symbol;

	fmgr_symbol(function, &module, &symbol);
	return symbol != NULL && strcmp(symbol, "bk_bloom_table_trigger") == 0;
}

static List *
append_if_link(List *links, Relation triggers, Oid id, Oid filter)
{
	ScanKeyData key;

	ScanKeyInit(&key, Anum_pg_trigger_oid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(id));

	SysScanDesc scan = systable_beginscan(triggers, TriggerOidIndexId, true, NULL, 1, &key);
	HeapTuple row = systable_getnext(scan);
	Form_pg_trigger trigger = row != NULL ? (Form_pg_trigger) GETSTRUCT(row) : NULL;

	if (trigger != NULL && trigger->tgconstrrelid == filter && is_link_function(trigger->tgfoid))
	{
		BkLink *link = palloc(sizeof(BkLink));
		bool is_null;
		Datum when = heap_getattr(row, Anum_pg_trigger_tgqual, triggers->rd_att, &is_null);

		*link =
			(BkLink){trigger->tgrelid, bk_link_column(is_null ? NULL : TextDatumGetCString(when)),
					 pstrdup(NameStr(trigger->tgname)), trigger->tgenabled == TRIGGER_FIRES_ALWAYS};
		links = lappend(links, link);
	}
	systable_endscan(scan);
	return links;
}

/* pg_trigger has no index on the FROM table, and pg_depend has. */
List *
bk_links(Oid filter)
{
	Relation dependencies = table_open(DependRelationId, AccessShareLock);
	Relation triggers = table_open(TriggerRelationId, AccessShareLock);
	ScanKeyData keys[2];
	List *links = NIL;
	HeapTuple row;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(filter));

	SysScanDesc scan =
		systable_beginscan(dependencies, DependReferenceIndexId, true, NULL, lengthof(keys), keys);

	while ((row = systable_getnext(scan)) != NULL)
	{
		Form_pg_depend dependency = (Form_pg_depend) GETSTRUCT(row);

		if (dependency->classid == TriggerRelationId)
			links = append_if_link(links, triggers, dependency->objid, filter);
	}
	systable_endscan(scan);
	table_close(triggers, AccessShareLock);
	table_close(dependencies, AccessShareLock);
	return links;
}

static char *
choose_trigger_name(Oid filter, Oid table, const char *column)
{
	for (int attempt = 0;; attempt++)
	{
		char *name = makeObjectName(get_rel_name(filter), column,
									attempt == 0 ? "bloom" : psprintf("bloom%d", attempt));

		if (!OidIsValid(get_trigger_oid(table, name, true)) &&
			!OidIsValid(get_relation_constraint_oid(table, name, true)))
			return name;
	}
}

void
bk_link_create(Oid filter, const BkKeySource *source, Oid schema)
{
	const char *column = get_attname(source->table, source->column, false);
	BkLink link = {.table = source->table,
				   .trigger = choose_trigger_name(filter, source->table, column)};

	/* UPDATE OF would miss a key that a BEFORE trigger changes. */
	bk_run_statement(
		psprintf("CREATE CONSTRAINT TRIGGER %s AFTER INSERT OR UPDATE ON %s FROM %s FOR EACH ROW "
				 "WHEN (NEW.%s IS NOT NULL) EXECUTE FUNCTION %s.bloom_table_trigger()",
				 quote_identifier(link.trigger), bk_quoted_table(link.table),
				 bk_quoted_table(filter), quote_identifier(column),
				 quote_identifier(get_namespace_name(schema))),
		NULL);
	bk_link_enable(&link);
}

void
bk_link_enable(const BkLink *link)
{
	bk_run_statement(psprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s",
							  bk_quoted_table(link->table), quote_identifier(link->trigger)),
					 NULL);
}

void
bk_link_drop(const BkLink *link)
{
	bk_run_statement(psprintf("DROP TRIGGER %s ON %s", quote_identifier(link->trigger),
							  bk_quoted_table(link->table)),
					 NULL);
}

void
bk_refuse_parent(Oid table)
{
	if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE ||
		find_inheritance_children(table, NoLock) != NIL)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("a filter cannot follow \"%s\", which is a partitioned or inheritance parent",
				   get_rel_name(table)),
			errdetail("Rows can appear in it without firing its triggers."),
			errhint("Attach the filter only to tables that have no children, such as each "
					"partition."));
}

static void
forget_sound_filters(pg_attribute_unused() Datum argument, pg_attribute_unused() Oid table)
{
	memset(sound_filters, 0, sizeof(sound_filters));
	definition_changes++;
}

void
bk_check_links(Oid filter)
{
	static bool has_callback;
	static uint32 checks;
	ListCell *cell;

	/* Taking a lock does this too, but the transaction may have held its locks for long. */
	AcceptInvalidationMessages();
	for (Size i = 0; i < lengthof(sound_filters); i++)
		if (sound_filters[i] == filter)
			return;
	if (!has_callback)
	{
		CacheRegisterRelcacheCallback(forget_sound_filters, 0);
		has_callback = true;
	}

	uint64 changes_before = definition_changes;
	List *links = bk_links(filter);

	foreach (cell, links)
	{
		const BkLink *link = lfirst(cell);

		bk_refuse_parent(link->table);
		if (!link->always_fires)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("filter table \"%s\" may have missed rows of \"%s\"",
						   get_rel_name(filter), get_rel_name(link->table)),
					errdetail("Trigger \"%s\" is no longer ENABLE ALWAYS.", link->trigger),
					errhint("Call bloom_table_rebuild(), which enables it and reloads the keys."));
	}
	if (definition_changes == changes_before)
		sound_filters[checks++ % lengthof(sound_filters)] = filter;
}
