/* Reading and writing a follower's records. */
#include "prelude.h"

#include "access/table.h"
#include "access/xact.h"
#include "common/hashfn.h"
#include "storage/lock.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat/heap.h"
#include "follow/leaves.h"
#include "follow/records.h"
#include "server/sql.h"

const List *
bk_latest_records(BkFollower *follower)
{
	if (!follower->has_latest_records && OidIsValid(follower->record_table))
	{
		MemoryContext caller = MemoryContextSwitchTo(follower->memory);

		follower->latest_records = follower->kind->read_records(follower, SnapshotSelf);
		follower->has_latest_records = true;
		MemoryContextSwitchTo(caller);
	}
	return follower->latest_records;
}

const BkRecord *
bk_find_record(const List *records, BkRecordKind kind, Oid table)
{
	ListCell *item;

	foreach (item, records)
	{
		const BkRecord *record = lfirst(item);

		if (record->kind == kind && (!OidIsValid(table) || record->table == table))
			return record;
	}
	return NULL;
}

const BkRecord *
bk_functions_record(const BkFollower *follower, const List *records)
{
	ListCell *item;

	foreach (item, records)
	{
		const BkRecord *record = lfirst(item);

		if (record->kind == BK_RECORD_FUNCTIONS && record->label == bk_follower_identity(follower))
			return record;
	}
	return NULL;
}

static void
announce_change(const BkFollower *follower)
{
	CacheInvalidateRelcacheByRelid(follower->record_table);
	CommandCounterIncrement();
}

void
bk_add_record(const BkFollower *follower, BkRecord record)
{
	if (!OidIsValid(follower->record_table))
		return;
	if (record.detail == NULL)
		record.detail = "";
	follower->kind->add_record(follower, &record);
	announce_change(follower);
}

bool
bk_delete_record(const BkFollower *follower, const BkRecord *record)
{
	Relation table = table_open(follower->record_table, RowExclusiveLock);
	ItemPointerData row = record->row;
	bool is_deleted = bk_delete_row(table, &row, false);

	table_close(table, NoLock);
	announce_change(follower);
	return is_deleted;
}

static bool
has_label(const List *records, int64 label)
{
	ListCell *item;

	foreach (item, records)
		if (((BkRecord *) lfirst(item))->label == label)
			return true;
	return false;
}

/* By name, so that a leaf finds its rows again after a restore that has lost the records. */
int64
bk_leaf_label(const List *records, Oid leaf)
{
	const BkRecord *record = bk_find_record(records, BK_RECORD_LEAF, leaf);

	if (record != NULL || (record = bk_find_record(records, BK_RECORD_DETACHED, leaf)) != NULL)
		return record->label;

	const char *name = bk_relation_sql(leaf);
	int64 label =
		(int64) (hash_bytes_extended((const unsigned char *) name, (int) strlen(name), 0) >> 2) +
		BK_FIRST_LEAF_LABEL;

	while (has_label(records, label))
		label++;
	return label;
}

void
bk_stamp_leaf(const BkFollower *follower, const List *records, Oid leaf, uint64 stamp)
{
	BkRecord stamped = {BK_RECORD_LEAF, leaf, bk_leaf_label(records, leaf), .stamp = stamp};
	bool is_recorded = false;
	ListCell *item;

	foreach (item, records)
	{
		const BkRecord *old = lfirst(item);

		if (old->table != leaf || (old->kind != BK_RECORD_LEAF && old->kind != BK_RECORD_DETACHED))
			continue;
		if (!is_recorded && old->kind == BK_RECORD_LEAF && old->stamp == stamped.stamp)
			is_recorded = true;
		else
			bk_delete_record(follower, old);
	}
	if (!is_recorded)
		bk_add_record(follower, stamped);
	if (follower->keeps_history)
		bk_watch_compressed_rows(leaf);
}

void
bk_restamp_leaves(BkFollower *follower, const List *leaves)
{
	List *records = OidIsValid(follower->record_table)
						? follower->kind->read_records(follower, SnapshotSelf)
						: NIL;
	ListCell *item;

	/* A follower that has been restored is yet to be verified as a whole. */
	bool is_sound = follower->fault == NULL && bk_functions_record(follower, records) != NULL;

	foreach (item, leaves)
	{
		const char *fault;
		uint64 stamp = bk_leaf_stamp(follower, lfirst_oid(item), &fault);

		bk_stamp_leaf(follower, records, lfirst_oid(item), is_sound && fault == NULL ? stamp : 0);
	}
}

void
bk_stamp_functions(const BkFollower *follower, const List *records)
{
	const BkRecord *current = bk_functions_record(follower, records);
	ListCell *item;

	if (current != NULL && current->stamp == follower->functions)
		return;
	foreach (item, records)
		if (((BkRecord *) lfirst(item))->kind == BK_RECORD_FUNCTIONS)
			bk_delete_record(follower, lfirst(item));
	bk_add_record(follower, (BkRecord){BK_RECORD_FUNCTIONS, .label = bk_follower_identity(follower),
									   .stamp = follower->functions});
}

void
bk_warn_of_problem(const BkFollower *follower, BkProblem problem)
{
	ereport(
		WARNING, errcode(ERRCODE_WARNING),
		errmsg("%s \"%s\" is set aside", follower->kind->noun, get_rel_name(follower->relation)),
		errdetail("%s", problem.text), errhint("%s", follower->kind->consequence));
}

/* During a rebuild each writer records its own problem, since the rebuild will delete older ones.
 */
void
bk_set_aside(BkFollower *follower, BkProblem problem)
{
	BkRecordKind kind = problem.is_loss ? BK_RECORD_LOSS : BK_RECORD_PROBLEM;

	if (!OidIsValid(follower->record_table))
		return;

	bool may_rely = bk_may_rewrite_rows(follower);
	bool is_known =
		bk_find_record(follower->kind->read_records(follower, SnapshotSelf), kind, 0) != NULL;

	if (is_known && may_rely)
		return;
	bk_add_record(follower, (BkRecord){kind, .detail = problem.text});
	if (!is_known)
		bk_warn_of_problem(follower, problem);
}

static LOCKTAG
rewrite_lock(Oid relation)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, relation, 1);
	return tag;
}

bool
bk_may_rewrite_rows(const BkFollower *follower)
{
	LOCKTAG tag = rewrite_lock(follower->relation);

	return LockAcquire(&tag, RowExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

void
bk_await_rewrites(Oid relation)
{
	LOCKTAG tag = rewrite_lock(relation);

	LockAcquire(&tag, RowExclusiveLock, false, false);
	AcceptInvalidationMessages();
}

void
bk_pause_rewrites(Oid relation, bool across_commits)
{
	LOCKTAG tag = rewrite_lock(relation);

	LockAcquire(&tag, ExclusiveLock, across_commits, false);
	AcceptInvalidationMessages();
}

void
bk_resume_rewrites(Oid relation)
{
	LOCKTAG tag = rewrite_lock(relation);

	LockRelease(&tag, ExclusiveLock, true);
}
