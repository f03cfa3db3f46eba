/*
 * What the event triggers do. No answer depends on them, since a change that they miss alters a
 * stamp. They keep followers live as partitions come and go, and warn of what sets one aside.
 */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "executor/spi.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "compat/citus.h"
#include "compat/timescale.h"
#include "follow/capture.h"
#include "follow/chunks.h"
#include "follow/ddl.h"
#include "follow/leaves.h"
#include "follow/links.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "server/catalog.h"

static BkDdlListener listeners[4];
static int listener_count;

void
bk_listen_to_ddl(BkDdlListener listener)
{
	Assert(listener_count < (int) lengthof(listeners));
	listeners[listener_count++] = listener;
}

bool
bk_was_attached_by_this_transaction(Oid table)
{
	List *ancestry = bk_table_ancestry(table);
	ListCell *item, *link;

	foreach (item, ancestry)
	{
		List *rows = bk_catalog_rows_by_oid(InheritsRelationId, InheritsRelidSeqnoIndexId,
											Anum_pg_inherits_inhrelid, lfirst_oid(item));

		foreach (link, rows)
			if ((get_rel_relispartition(lfirst_oid(item)) || bk_is_chunk(lfirst_oid(item))) &&
				TransactionIdIsCurrentTransactionId(
					HeapTupleHeaderGetXmin(((HeapTuple) lfirst(link))->t_data)))
				return true;
	}
	return false;
}

static bool
remove_leaf(BkFollower *follower, BkRecord record, bool exists)
{
	if (!bk_delete_record(follower, &record))
		return false;
	if (follower->kind->leaf_removed != NULL)
		follower->kind->leaf_removed(follower, &record, exists);
	return true;
}

BkFollower *
bk_add_leaf(BkFollower *follower, Oid leaf)
{
	const BkRecord *old = bk_find_record(bk_latest_records(follower), BK_RECORD_LEAF, leaf);

	/* A chunk may be back before anything has seen that it was detached. */
	if (old != NULL)
		(void) remove_leaf(follower, *old, true);
	LockRelationOid(leaf, ShareRowExclusiveLock);
	bk_start_capture(leaf);
	follower = bk_lock_follower(follower->relation, NULL, RowExclusiveLock);
	follower->kind->leaf_added(follower, leaf);
	return follower;
}

/* TimescaleDB runs commands on a new chunk before it gives it triggers, and then it is added. */
static List *
without_arriving_chunks(List *leaves, const List *records)
{
	ListCell *item;

	foreach (item, leaves)
		if (bk_find_record(records, BK_RECORD_LEAF, lfirst_oid(item)) == NULL &&
			bk_is_chunk(lfirst_oid(item)) && bk_was_attached_by_this_transaction(lfirst_oid(item)))
			leaves = foreach_delete_current(leaves, item);
	return leaves;
}

static void
add_new_leaves(BkFollower *follower)
{
	const List *records = bk_latest_records(follower);
	List *leaves = without_arriving_chunks(bk_followed_leaves(follower), records);
	ListCell *item;

	foreach (item, leaves)
	{
		Oid leaf = lfirst_oid(item);

		if (bk_find_record(records, BK_RECORD_LEAF, leaf) != NULL ||
			!bk_was_attached_by_this_transaction(leaf))
			continue;
		bk_require_followable(follower, list_make1_oid(leaf));
		follower = bk_add_leaf(bk_follower(follower->relation, NULL), leaf);
		bk_restamp_leaves(follower, list_make1_oid(leaf));
	}
}

/* The rows of a chunk that is gone are no history if they were merged into another. */
static bool
may_have_merged_chunks(BkFollower *follower)
{
	const List *records = bk_latest_records(follower);

	return follower->keeps_history && bk_find_record(records, BK_RECORD_LOSS, 0) == NULL &&
		   bk_follows_hypertable(follower) && bk_unproved_chunks(follower) != NIL;
}

void
bk_remove_old_leaves(BkFollower *follower)
{
	const List *tables = bk_followed_tables(follower);
	ListCell *item;

	/* After a restore, a filter's records name tables of another database. */
	if (follower->kind->leaf_removed == NULL &&
		bk_functions_record(follower, bk_latest_records(follower)) == NULL)
		return;
	if (may_have_merged_chunks(follower))
		return;
	foreach (item, bk_latest_records(follower))
	{
		BkRecord record = *(BkRecord *) lfirst(item);
		bool exists = get_rel_name(record.table) != NULL;

		if (record.kind == BK_RECORD_LEAF ? list_member_oid(tables, record.table)
										  : record.kind != BK_RECORD_DETACHED || exists)
			continue;
		if (remove_leaf(follower, record, exists) && exists)
			bk_end_unused_capture(list_make1_oid(record.table));
	}
}

/* A follower that is being restored has faults that the rest of the restore mends. */
static void
warn_of_problem(BkFollower *follower)
{
	const List *records = bk_latest_records(follower);
	List *unproved;

	if (bk_functions_record(follower, records) == NULL ||
		bk_find_record(records, BK_RECORD_UNFILLED, InvalidOid) != NULL)
		return;

	List *leaves = without_arriving_chunks(bk_followed_leaves(follower), records);
	BkProblem problem = bk_examine(follower, records, leaves, &unproved);

	if (follower->lacks_rights && problem.text == follower->fault)
		bk_warn_of_problem(follower, problem);
	else if (problem.text != NULL &&
			 bk_find_record(records, BK_RECORD_UNCHECKED, InvalidOid) == NULL)
		bk_set_aside(follower, problem);
}

static void
reconcile(const List *followers)
{
	static void (*const steps[])(BkFollower *) = {bk_remove_old_leaves, add_new_leaves,
												  warn_of_problem};
	ListCell *item;

	foreach (item, followers)
		for (Size i = 0; i < lengthof(steps); i++)
		{
			BkFollower *follower = bk_follower(lfirst_oid(item), NULL);

			if (follower != NULL && OidIsValid(follower->record_table) &&
				!(follower->sources != NIL && bk_is_citus_table(linitial_oid(follower->sources))))
				steps[i](follower);
		}
}

static bool
is_concerned(BkFollower *follower, Oid catalog, Oid object)
{
	if (catalog != RelationRelationId)
		return follower->functions != 0;
	return object == follower->relation || list_member_oid(follower->relations, object) ||
		   list_member_oid(bk_followed_tables(follower), object) ||
		   list_length(list_difference_oid(follower->sources, bk_table_tree(object))) <
			   list_length(follower->sources);
}

static List *
followers_concerned(const List *all, List *followers, Oid catalog, Oid object)
{
	ListCell *item;

	foreach (item, all)
	{
		BkFollower *follower = bk_follower(lfirst_oid(item), NULL);

		if (follower != NULL && is_concerned(follower, catalog, object))
			followers = list_append_unique_oid(followers, lfirst_oid(item));
	}
	return followers;
}

static SPITupleTable *
select_rows(const char *query)
{
	if (SPI_execute(query, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", query);
	return SPI_tuptable;
}

static Datum
column_of(const SPITupleTable *rows, uint64 row, int column)
{
	return SPI_getbinval(rows->vals[row], rows->tupdesc, column, &(bool){false});
}

/*
 * A dump turns check_function_bodies off. Its parallel jobs each lock one table of a follower, and
 * would deadlock if they looked at the others. Only a new partition needs any work then.
 */
static bool
is_restored_alone(Oid catalog, Oid object)
{
	return !check_function_bodies && catalog == RelationRelationId &&
		   get_rel_relkind(object) != RELKIND_PARTITIONED_TABLE && !get_rel_relispartition(object);
}

static void
after_commands(void)
{
	SPITupleTable *rows =
		select_rows("SELECT DISTINCT classid, objid FROM "
					"pg_catalog.pg_event_trigger_ddl_commands() WHERE NOT in_extension");
	List *all = bk_all_followers(), *followers = NIL;

	for (uint64 row = 0; row < rows->numvals; row++)
	{
		Oid catalog = DatumGetObjectId(column_of(rows, row, 1));
		Oid object = DatumGetObjectId(column_of(rows, row, 2));

		for (int i = 0; i < listener_count && catalog == RelationRelationId; i++)
			if (listeners[i].after_change != NULL)
				listeners[i].after_change(object);
		if (catalog == TriggerRelationId)
			bk_loosen_link(object);
		else if (!is_restored_alone(catalog, object))
			followers = followers_concerned(all, followers, catalog, object);
	}
	reconcile(followers);
}

static void
after_drops(void)
{
	SPITupleTable *rows = select_rows(
		"SELECT address_names[3], coalesce(pg_catalog.to_regclass(pg_catalog.format('%I.%I', "
		"address_names[1], address_names[2]))::pg_catalog.oid, 0), original, address_names[1], "
		"address_names[2] "
		"FROM pg_catalog.pg_event_trigger_dropped_objects() WHERE object_type = 'trigger'");
	List *triggers = NIL;
	bool has_ours = false;

	for (uint64 row = 0; row < rows->numvals; row++)
	{
		BkDroppedTrigger *trigger = palloc(sizeof(BkDroppedTrigger));

		*trigger = (BkDroppedTrigger){
			TextDatumGetCString(column_of(rows, row, 1)), DatumGetObjectId(column_of(rows, row, 2)),
			DatumGetBool(column_of(rows, row, 3)), TextDatumGetCString(column_of(rows, row, 4)),
			TextDatumGetCString(column_of(rows, row, 5))};
		triggers = lappend(triggers, trigger);
	}
	for (int i = 0; i < listener_count; i++)
		if (listeners[i].after_drop != NULL)
			listeners[i].after_drop(triggers);
	for (int i = 0; i < list_length(triggers); i++)
		has_ours |= strncmp(((BkDroppedTrigger *) list_nth(triggers, i))->name, "bitkit_",
							strlen("bitkit_")) == 0;
	reconcile(bk_all_followers());
	if (has_ours)
		bk_end_unused_capture(bk_captured_tables());
}

BK_FUNCTION(bk_bitkit_after_ddl)
{
	SPI_connect();
	if (PG_GETARG_BOOL(0))
		after_drops();
	else
		after_commands();
	SPI_finish();
	PG_RETURN_VOID();
}
