/* Bringing the keys of a linked table's new rows to its filter. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "commands/trigger.h"
#include "executor/tuptable.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "maintain/catalog.h"
#include "maintain/filter_table/deferred.h"
#include "maintain/filter_table/links.h"
#include "maintain/filter_table/trigger.h"
#include "maintain/role.h"

static bool
hash_of_row(const BkKeySource *source, TupleTableSlot *row, uint64 *hash)
{
	bool is_null;
	Datum value = slot_getattr(row, source->column, &is_null);

	if (!is_null)
		*hash = bk_source_hash(source, value);
	return !is_null;
}

/* False if the row has no key, or an update has left it as it was. */
static bool
has_new_key(const TriggerData *event, const BkKeySource *source, uint64 *hash)
{
	uint64 old_hash;

	if (!TRIGGER_FIRED_BY_UPDATE(event->tg_event))
		return hash_of_row(source, event->tg_trigslot, hash);
	return hash_of_row(source, event->tg_newslot, hash) &&
		   !(hash_of_row(source, event->tg_trigslot, &old_hash) && old_hash == *hash);
}

BK_FUNCTION(bk_bloom_table_trigger)
{
	const TriggerData *event = (TriggerData *) fcinfo->context;
	BkKeySource *source = fcinfo->flinfo->fn_extra;
	uint64 hash;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_AFTER(event->tg_event) ||
		!TRIGGER_FIRED_FOR_ROW(event->tg_event) || !OidIsValid(event->tg_trigger->tgconstrrelid))
		bk_refuse_foreign_trigger();
	if (source == NULL)
	{
		source = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(BkKeySource));
		*source = bk_key_source(event->tg_relation, bk_link_column(event->tg_trigger->tgqual));
		fcinfo->flinfo->fn_extra = source;
	}
	if (has_new_key(event, source, &hash))
		bk_deferred_add(bk_deferred_open(event->tg_trigger->tgconstrrelid, source->key_type,
										 BK_TABLE_WRITE_RIGHTS),
						&hash, 1);
	return PointerGetDatum(NULL);
}

/*
 * Does what the trigger would have done for every row of a table. The command holds a lock that
 * keeps writers out, so the latest snapshot sees all its rows, at any isolation level.
 */
static void
add_all_rows(Relation relation, const BkLink *link)
{
	BkKeySource source = bk_key_source(relation, link->column);
	Snapshot latest = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan(relation, latest, 0, NULL);
	TupleTableSlot *row = table_slot_create(relation, NULL);
	MemoryContext row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit filter key", ALLOCSET_DEFAULT_SIZES);

	/* Constraints on the filter table are its owner's code, and the session is a superuser here. */
	BkRoleSwitch role = bk_enter_role(bk_relation_owner(link->filter));

	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		MemoryContext caller = MemoryContextSwitchTo(row_memory);
		uint64 hash;

		if (hash_of_row(&source, row, &hash))
			bk_deferred_add(bk_deferred_open(link->filter, source.key_type, ACL_NO_RIGHTS), &hash,
							1);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(row_memory);
	}
	bk_leave_role(role);
	MemoryContextDelete(row_memory);
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	UnregisterSnapshot(latest);
}

/* `column` is NULL for a new partition, whose rows are news only to the links that it inherits. */
static void
add_rows_of_table(Oid table, const char *column)
{
	List *links = get_rel_relkind(table) == RELKIND_RELATION ? bk_links_of_source(table) : NIL;
	ListCell *item;

	foreach (item, links)
	{
		const BkLink *link = lfirst(item);

		if (column == NULL ? !link->is_inherited : link->column != get_attnum(table, column))
			continue;

		Relation relation = table_open(table, ShareLock);

		add_all_rows(relation, link);
		table_close(relation, NoLock);
	}
}

void
bk_filter_tables_follow_ddl(const BkDdl *change)
{
	bool is_recomputed = change->kind == BK_DDL_COLUMN_RECOMPUTED;
	ListCell *item;

	if (change->kind == BK_DDL_PARTITION_REMOVED)
		bk_links_drop_detached(change->parent);
	if (!is_recomputed && change->kind != BK_DDL_PARTITION_ADDED)
		return;

	const char *column = is_recomputed ? get_attname(change->object, change->column, false) : NULL;
	List *tables = bk_table_tree(change->object);

	foreach (item, tables)
		add_rows_of_table(lfirst_oid(item), column);
}
