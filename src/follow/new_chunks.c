/* Adding new chunks. No event trigger tells of them, so this watches for their row triggers. */
#include "prelude.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_trigger.h"
#include "utils/snapmgr.h"

#include "compat/timescale.h"
#include "follow/chunks.h"
#include "follow/ddl.h"
#include "follow/leaves.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "scan/read/heap.h"
#include "server/catalog.h"

static object_access_hook_type next_object_access_hook;

/* NULL if it is gone, or does not read the chunk. */
static BkFollower *
lock_follower_of(Oid chunk, Oid relation)
{
	BkFollower *follower = bk_lock_follower(relation, NULL, RowExclusiveLock);

	return follower != NULL && OidIsValid(follower->record_table) &&
				   list_member_oid(bk_followed_tables(follower), chunk)
			   ? follower
			   : NULL;
}

/* split_chunk() goes on to fill an empty chunk beneath the triggers, so that gets no stamp yet. */
static void
add_chunk(Oid chunk)
{
	ListCell *item;

	foreach (item, bk_followers_of(chunk))
	{
		BkFollower *follower = lock_follower_of(chunk, lfirst_oid(item));

		if (follower == NULL)
			continue;

		/* A table that is only written to gets its older chunks seen to here. */
		if (bk_has_old_chunks(follower) || list_length(bk_unproved_chunks(follower)) > 1)
			bk_request_prover(follower);
		follower = bk_add_leaf(follower, chunk);
		if (bk_is_empty_table(chunk))
			bk_stamp_leaf(follower, follower->kind->read_records(follower, SnapshotSelf), chunk, 0);
		else
			bk_restamp_leaves(follower, list_make1_oid(chunk));
	}
}

/* A chunk gets no row before TimescaleDB has copied the last row trigger to it. */
static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int part, void *argument)
{
	if (next_object_access_hook != NULL)
		next_object_access_hook(access, catalog, object, part, argument);
	if (access != OAT_POST_CREATE || catalog != TriggerRelationId)
		return;

	Oid chunk = bk_chunk_of_new_trigger(object);

	if (!OidIsValid(chunk) || bk_timescale_is_restoring())
		return;
	CommandCounterIncrement();
	if (bk_has_copied_capture(chunk) && bk_was_attached_by_this_transaction(chunk))
		add_chunk(chunk);
}

void
bk_new_chunks_init(void)
{
	next_object_access_hook = object_access_hook;
	object_access_hook = on_object_access;
}

typedef struct Authorship
{
	TransactionId transaction;
	CommandId command;
	bool is_mixed;
} Authorship;

static bool
note_authors(const BkBatch *rows, pg_attribute_unused() BlockNumber page,
			 pg_attribute_unused() const OffsetNumber *places, void *argument)
{
	Authorship *first = argument;

	for (int i = 0; i < rows->count; i++)
	{
		HeapTupleHeader row = rows->tuples[i];

		if (first->command == InvalidCommandId)
			*first = (Authorship){HeapTupleHeaderGetRawXmin(row),
								  .command = HeapTupleHeaderGetRawCommandId(row)};
		first->is_mixed |= !(row->t_infomask & HEAP_XMAX_INVALID) ||
						   HeapTupleHeaderGetRawXmin(row) != first->transaction ||
						   HeapTupleHeaderGetRawCommandId(row) != first->command;
	}
	return !first->is_mixed;
}

/* That is the command whose row is being captured, so its other rows will be captured too. */
static bool
has_rows_of_one_command(Relation chunk)
{
	Authorship authorship = {.command = InvalidCommandId};

	bk_visit_heap(chunk, SnapshotAny, note_authors, &authorship);
	return !authorship.is_mixed && !OidIsValid(bk_compressed_table(RelationGetRelid(chunk)));
}

static void
stamp_new_chunk(Relation table)
{
	Oid chunk = RelationGetRelid(table);
	ListCell *item;

	foreach (item, bk_followers_of(chunk))
	{
		BkFollower *follower = lock_follower_of(chunk, lfirst_oid(item));
		const BkRecord *record =
			follower != NULL ? bk_find_record(bk_latest_records(follower), BK_RECORD_LEAF, chunk)
							 : NULL;

		if (record != NULL && record->stamp == 0 && has_rows_of_one_command(table))
			bk_restamp_leaves(follower, list_make1_oid(chunk));
	}
}

void
bk_stamp_if_new_chunk(Oid table)
{
	Relation relation = table_open(table, NoLock);

	if (relation->rd_createSubid != InvalidSubTransactionId && bk_is_chunk(table))
		stamp_new_chunk(relation);
	table_close(relation, NoLock);
}
