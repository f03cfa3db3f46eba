/* Following the chunks of a hypertable. README.md has the argument. */
#include "prelude.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat/locks.h"
#include "compat/timescale.h"
#include "follow/chunks.h"
#include "follow/ddl.h"
#include "follow/leaves.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "server/catalog.h"
#include "server/role.h"

static object_access_hook_type next_object_access_hook;

/* The followers of the chunks that this transaction has dropped. */
static List *bereft;

bool
bk_follows_hypertable(const BkFollower *follower)
{
	ListCell *item;

	foreach (item, follower->sources)
		if (bk_is_hypertable(lfirst_oid(item)))
			return true;
	return false;
}

List *
bk_unproved_chunks(BkFollower *follower)
{
	List *leaves = bk_unproved_leaves(follower, bk_latest_records(follower),
									  bk_followed_leaves(follower), NULL);
	ListCell *item;

	foreach (item, leaves)
		if (!bk_is_chunk(lfirst_oid(item)))
			leaves = foreach_delete_current(leaves, item);
	return leaves;
}

bool
bk_has_old_chunks(BkFollower *follower)
{
	return bk_follows_hypertable(follower) &&
		   bk_has_old_leaves(bk_latest_records(follower), bk_followed_leaves(follower));
}

/* The other chunks stay unlocked, so that a policy can compress or drop them meanwhile. */
static BkProblem
settle(Oid relation, bool may_mend)
{
	List *chunks = NIL, *locked;
	BkFollower *follower;
	ListCell *item;

	do
	{
		foreach (item, locked = chunks)
			LockRelationOid(lfirst_oid(item), AccessShareLock);
		follower = bk_lock_follower(relation, NULL, RowExclusiveLock);
		chunks = follower != NULL ? bk_unproved_chunks(follower) : NIL;
	} while (list_difference_oid(chunks, locked) != NIL);
	if (chunks == NIL)
		return (BkProblem){0};

	/* The stamps are taken before the snapshot, so a change after it shows as another stamp. */
	uint64 *stamps = bk_leaf_stamps(follower, chunks);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	List *records = follower->kind->read_records(follower, snapshot);
	BkProblem problem = (may_mend ? follower->kind->mend
								  : follower->kind->verify)(follower, chunks, records, snapshot);

	foreach (item, problem.text == NULL ? chunks : NIL)
		bk_stamp_leaf(follower, records, lfirst_oid(item), stamps[foreach_current_index(item)]);
	UnregisterSnapshot(snapshot);
	return problem;
}

bool
bk_verify_chunks(Oid relation)
{
	return settle(relation, false).text == NULL;
}

BkProblem
bk_mend_chunks(Oid relation)
{
	return settle(relation, true);
}

bool
bk_may_hide_moved_rows(BkFollower *follower)
{
	const List *records = bk_latest_records(follower);

	return follower->keeps_history && follower->fault == NULL && bk_follows_hypertable(follower) &&
		   bk_find_record(records, BK_RECORD_LOSS, InvalidOid) == NULL &&
		   bk_find_record(records, BK_RECORD_UNFILLED, InvalidOid) == NULL &&
		   bk_find_record(records, BK_RECORD_UNCHECKED, InvalidOid) == NULL &&
		   bk_unproved_chunks(follower) != NIL;
}

void
bk_place_moved_rows(Oid relation)
{
	BkProblem problem = bk_mend_chunks(relation);

	if (problem.is_loss)
		bk_set_aside(bk_follower(relation, NULL), problem);
}

void
bk_before_truncating(Oid table)
{
	ListCell *item;

	foreach (item, bk_is_chunk(table) ? bk_followers_of(table) : NIL)
	{
		BkFollower *follower = bk_lock_follower(lfirst_oid(item), NULL, RowExclusiveLock);

		if (follower == NULL || !follower->keeps_history ||
			bk_unproved_leaves(follower, bk_latest_records(follower), list_make1_oid(table),
							   NULL) == NIL ||
			!bk_may_hide_moved_rows(follower))
			continue;
		bk_pause_rewrites(lfirst_oid(item), false);
		bk_place_moved_rows(lfirst_oid(item));
	}
}

/* A follower without history needs no more than the chunk's new stamp. */
void
bk_after_truncating(Oid table)
{
	Oid chunk = bk_chunk_compressed_into(table);
	ListCell *item;

	foreach (item, OidIsValid(chunk) ? bk_followers_of(chunk) : NIL)
	{
		BkFollower *follower = bk_lock_follower(lfirst_oid(item), NULL, RowExclusiveLock);

		if (follower != NULL && follower->keeps_history)
			bk_set_aside(follower,
						 (BkProblem){.text = psprintf("Compressed chunk \"%s\" was truncated.",
													  get_rel_name(chunk))});
	}
}

/* The query has locked the chunks that it read. */
void
bk_require_chunks_as_seen(BkFollower *follower, Snapshot snapshot)
{
	ListCell *source, *item;

	foreach (source, follower->sources)
		foreach (item,
				 bk_is_hypertable(lfirst_oid(source)) ? bk_table_tree(lfirst_oid(source)) : NIL)
			if (bk_holds_lock(lfirst_oid(item), AccessShareLock) &&
				bk_was_converted_since(lfirst_oid(item), snapshot))
				ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
						errmsg("could not read %s \"%s\" due to a concurrent change of a chunk",
							   follower->kind->noun, get_rel_name(follower->relation)),
						errdetail("\"%s\" was converted or rewritten after the snapshot was taken.",
								  get_rel_name(lfirst_oid(item))),
						errhint("Try again."));
}

static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int part, void *argument)
{
	if (next_object_access_hook != NULL)
		next_object_access_hook(access, catalog, object, part, argument);
	if (access != OAT_DROP || catalog != RelationRelationId || part != 0 || !bk_is_chunk(object))
		return;

	List *followers = bk_followers_of(object);
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	bereft = list_concat_unique_oid(bereft, followers);
	MemoryContextSwitchTo(caller);
}

/* Readers must find the records of merged chunks until the merge has been announced to them. */
static bool
has_rewritten_chunk(BkFollower *follower)
{
	ListCell *item;

	foreach (item, bk_unproved_chunks(follower))
		if (bk_holds_lock(lfirst_oid(item), AccessExclusiveLock))
			return true;
	return false;
}

static void
forget_dropped_chunks(Oid relation)
{
	BkFollower *follower = bk_lock_follower(relation, NULL, RowExclusiveLock);

	if (follower == NULL || follower->fault != NULL || has_rewritten_chunk(follower) ||
		!bk_may_rewrite_rows(follower))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	if (follower->keeps_history &&
		bk_functions_record(follower, bk_latest_records(follower)) != NULL)
		(void) bk_verify_chunks(relation);

	BkRoleSwitch role = bk_enter_role(follower->owner);

	bk_remove_old_leaves(bk_follower(relation, NULL));
	bk_leave_role(role);
	PopActiveSnapshot();
}

/* A session that has not loaded this module leaves the same work to a prover. */
static void
on_transaction_event(XactEvent event, pg_attribute_unused() void *argument)
{
	List *followers = bereft;
	ListCell *item;

	bereft = NIL;
	if (followers == NIL || (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE))
		return;
	CommandCounterIncrement();
	foreach (item, followers)
		forget_dropped_chunks(lfirst_oid(item));
}

void
bk_chunks_init(void)
{
	next_object_access_hook = object_access_hook;
	object_access_hook = on_object_access;
	RegisterXactCallback(on_transaction_event, NULL);
}
