/* Migrating filter tables: in the update, and as an old dump is restored. */
#include "prelude.h"

#include "access/skey.h"
#include "access/stratnum.h"
#include "access/xact.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_class.h"
#include "commands/trigger.h"
#include "nodes/pg_list.h"
#include "optimizer/optimizer.h"
#include "storage/lockdefs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "common/keys.h"
#include "compat/timescale.h"
#include "filter_table/commands/attach.h"
#include "filter_table/header.h"
#include "filter_table/kind.h"
#include "filter_table/parts/layout.h"
#include "filter_table/probe.h"
#include "filter_table/commands/rebuild.h"
#include "filter_table/records.h"
#include "filter_table/source.h"
#include "filter_table/parts/table.h"
#include "follow/ddl.h"
#include "follow/follower.h"
#include "follow/records.h"
#include "follow/triggers.h"
#include "server/attempt.h"
#include "server/catalog.h"
#include "server/own.h"
#include "upgrade/old_filter.h"

typedef struct OldLink
{
	Oid trigger;
	Oid filter;
	BkKeySource source;
} OldLink;

/* An old link is a trigger on the source, with the filter in its FROM clause and the column in its
 * condition. */
static List *
take_old_links(const List *triggers)
{
	List *links = NIL;
	ListCell *item;

	foreach (item, triggers)
	{
		Form_pg_trigger trigger = bk_trigger_form(lfirst(item));
		const char *condition =
			bk_catalog_text(TriggerRelationId, lfirst(item), Anum_pg_trigger_tgqual);
		List *columns = condition != NULL ? pull_var_clause(stringToNode(condition), 0) : NIL;
		OldLink *link = palloc(sizeof(OldLink));

		*link = (OldLink){.trigger = trigger->oid};

		/* The trigger on a chunk is a copy of the hypertable's. */
		if (list_length(columns) == 1 && linitial_node(Var, columns)->varattno > 0 &&
			!bk_is_chunk(trigger->tgrelid))
			*link =
				(OldLink){trigger->oid, trigger->tgconstrrelid,
						  bk_key_source(trigger->tgrelid, linitial_node(Var, columns)->varattno)};
		if (!OidIsValid(trigger->tgparentid))
			links = lappend(links, link);
	}
	foreach (item, links)
		bk_drop_trigger(((OldLink *) lfirst(item))->trigger);
	CommandCounterIncrement();
	return links;
}

static void
attach(void *argument)
{
	const OldLink *link = argument;

	(void) bk_attach(link->filter, &link->source);
}

/* The record of the source lets a rebuild attach it. */
static void
migrate_link(OldLink *link)
{
	const ErrorData *error = bk_attempt(attach, link);

	if (error == NULL)
		return;
	bk_add_record(&bk_filter(link->filter)->follower,
				  (BkRecord){BK_RECORD_SOURCE,
							 .detail = bk_source_name(link->source.table, link->source.column)});
	bk_set_aside(
		&bk_filter(link->filter)->follower,
		(BkProblem){.text = psprintf("It could not be attached again: %s.", error->message)});
}

/* Nothing has recorded whether it has keys from no source. It has none if its sources alone set all
 * its bits. */
static void
reload_if_same(void *filter)
{
	BkSurvey before = bk_filter_survey(*(Oid *) filter, false);

	bk_rebuild(
		*(Oid *) filter,
		&(BkRebuild){(double) before.shape.capacity, before.shape.error, .discards_keys = true},
		false);

	BkSurvey after = bk_filter_survey(*(Oid *) filter, false);

	if (before.doubt != NULL || before.census.has_grown || after.census.has_grown ||
		before.census.all.cells_set != after.census.all.cells_set)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION), errmsg("the filter has other keys too"));
}

static void
migrate_rows(Oid id)
{
	BkFilterTable table;

	if (get_rel_persistence(id) == RELPERSISTENCE_TEMP ||
		get_attnum(id, "tag") != BK_COLUMN_ROW_ID ||
		!bk_filter_table_try_open(&table, id, AccessExclusiveLock))
		return;

	bool is_filter = bk_header_read_latest(&table) == NULL;

	if (is_filter && !bk_is_subscribed(id))
		bk_header_write(&table);
	bk_filter_table_close(&table);
	if (is_filter)
		bk_install_triggers(id, &bk_filter_guards, "");
	if (is_filter && table.shape.key_type != BK_KEY_NONE)
		bk_note_own_keys(&bk_filter(id)->follower);
}

void
bk_migrate_filter_tables(void)
{
	List *links = take_old_links(bk_triggers_calling(BK_OLD_LINK_FUNCTION)), *attached = NIL;
	ScanKeyData key;
	ListCell *item;

	ScanKeyInit(&key, Anum_pg_attribute_attname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("part"));
	foreach (item, bk_catalog_rows(AttributeRelationId, InvalidOid, &key, 1))
		migrate_rows(((Form_pg_attribute) GETSTRUCT((HeapTuple) lfirst(item)))->attrelid);
	foreach (item, links)
	{
		OldLink *link = lfirst(item);

		if (link->source.key_type == BK_KEY_NONE ||
			bk_follower(link->filter, &bk_filter_kind) == NULL)
			continue;
		migrate_link(link);
		attached = list_append_unique_oid(attached, link->filter);
	}
	foreach (item, attached)
		(void) bk_attempt(reload_if_same, &lfirst_oid(item));
}

/* A dump enables each old link for replicas as its last step. The filter is verified when it is
 * first used. */
static void
replace_restored_links(Oid table)
{
	List *triggers = bk_triggers_on(table);
	ListCell *item;

	foreach (item, triggers)
		if (bk_trigger_form(lfirst(item))->tgfoid != bk_own_function_named(BK_OLD_LINK_FUNCTION) ||
			bk_trigger_form(lfirst(item))->tgenabled != TRIGGER_FIRES_ALWAYS)
			triggers = foreach_delete_current(triggers, item);
	foreach (item, take_old_links(triggers))
	{
		const OldLink *link = lfirst(item);

		if (link->source.key_type != BK_KEY_NONE &&
			bk_follower(link->filter, &bk_filter_kind) != NULL)
			bk_make_link(link->filter, &link->source);
	}
}

void
bk_old_filter_init(void)
{
	bk_listen_to_ddl((BkDdlListener){.after_change = replace_restored_links});
}
