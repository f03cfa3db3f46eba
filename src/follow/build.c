/*
 * Building a follower.
 *
 * A row and what a follower writes for it commit together. So if everything that one snapshot sees
 * of the follower is made anew from the rows which that snapshot sees, what writers add meanwhile
 * is exactly the later changes. Three things must hold: every writer that the snapshot does not see
 * knows of the follower, none of them rewrites what the snapshot sees, and the leaves stay.
 */
#include "prelude.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "executor/spi.h"
#include "storage/lmgr.h"
#include "tcop/pquery.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "follow/build.h"
#include "follow/capture.h"
#include "follow/chunks.h"
#include "follow/leaves.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "server/attempt.h"
#include "server/catalog.h"

bool
bk_begin_procedure(FunctionCallInfo fcinfo)
{
	bool may_commit = fcinfo->context != NULL && IsA(fcinfo->context, CallContext) &&
					  !((CallContext *) fcinfo->context)->atomic && !IsSubTransaction();

	SPI_connect_ext(may_commit ? SPI_OPT_NONATOMIC : 0);
	return may_commit;
}

/* The portal makes a new snapshot for the transaction that follows. */
void
bk_commit_in_procedure(void)
{
	SPI_commit();
	if (!IsTransactionState())
		SPI_start_transaction();
	EnsurePortalSnapshotExists();
}

void
bk_end_procedure(void)
{
	SPI_finish();
}

/* A statement that is still writing to a table would be counted twice, or not at all. */
static void
require_idle(const List *tables)
{
	ListCell *item;

	foreach (item, tables)
	{
		Relation table = try_relation_open(lfirst_oid(item), AccessShareLock);

		if (table == NULL)
			continue;
		CheckTableNotInUse(table, "follow");
		relation_close(table, NoLock);
	}
}

typedef struct Locks
{
	const List *tables;
	LOCKMODE mode;
} Locks;

static void
lock_all(void *argument)
{
	const Locks *locks = argument;
	ListCell *item;

	foreach (item, locks->tables)
		LockRelationOid(lfirst_oid(item),
						get_rel_relkind(lfirst_oid(item)) == RELKIND_PARTITIONED_TABLE
							? Max(locks->mode, ShareUpdateExclusiveLock)
							: locks->mode);
}

/* Partitions may come and go while this waits, but not afterwards. */
static BkFollower *
lock_tables(Oid relation, LOCKMODE mode)
{
	BkFollower *follower;
	List *locked = NIL;

	while ((follower = bk_follower(relation, NULL)) != NULL &&
		   !equal(bk_followed_tables(follower), locked))
	{
		locked = list_copy(bk_followed_tables(follower));
		bk_wait_politely(lock_all, &(Locks){locked, mode});
	}
	if (follower == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u was dropped meanwhile", relation));
	require_idle(locked);
	return follower;
}

List *
bk_lock_out_writers(Oid table)
{
	ListCell *item;

	/* This leaves out a partition that is being detached, which writers can still reach. */
	LockRelationOid(table, ShareRowExclusiveLock);
	(void) find_all_inheritors(table, ShareRowExclusiveLock, NULL);

	List *tables = bk_table_tree(table);

	foreach (item, tables)
		LockRelationOid(lfirst_oid(item), ShareRowExclusiveLock);
	require_idle(tables);
	return tables;
}

/* The leaves as they are now. A writer adds a chunk without a word to the followers. */
static List *
present_leaves(const BkFollower *follower)
{
	BkFollower unread = *follower;

	unread.tables = NIL;
	unread.memory = CurrentMemoryContext;
	InvalidateCatalogSnapshot();
	return bk_followed_leaves(&unread);
}

void
bk_capture_leaves(BkFollower *follower)
{
	List *leaves = bk_followed_leaves(follower);
	ListCell *item;

	bk_require_followable(follower, bk_followed_tables(follower));
	foreach (item, leaves)
		if (bk_is_captured(lfirst_oid(item)))
			leaves = foreach_delete_current(leaves, item);
	if (leaves == NIL)
		return;

	/* The sources come first, as they do for writers. */
	bk_lock_politely(list_concat_copy(follower->sources, leaves), ShareRowExclusiveLock);
	leaves = list_concat(
		leaves, list_difference_oid(present_leaves(follower), bk_followed_tables(follower)));
	require_idle(leaves);
	foreach (item, leaves)
		if (get_rel_name(lfirst_oid(item)) != NULL)
			bk_start_capture(lfirst_oid(item));
}

/* Whatever was wrong before this mends it must stay on record until the fill has committed. */
static void
prepare(const BkBuild *build)
{
	BkFollower *follower = lock_tables(build->relation, AccessShareLock);
	List *unproved;
	BkProblem problem =
		bk_examine(follower, bk_latest_records(follower), bk_followed_leaves(follower), &unproved);

	if (bk_may_hide_moved_rows(follower))
	{
		bk_capture_leaves(follower);
		bk_place_moved_rows(build->relation);
	}
	build->prepare(bk_follower(build->relation, NULL), build->argument);
	bk_capture_leaves(bk_follower(build->relation, build->kind));
	follower = bk_lock_follower(build->relation, build->kind, RowExclusiveLock);
	if (follower->fault != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot fill %s \"%s\"", build->kind->noun, get_rel_name(build->relation)),
				errdetail("%s", follower->fault));

	const List *records = bk_latest_records(follower);

	if (problem.text != NULL && !problem.is_loss &&
		bk_find_record(records, BK_RECORD_PROBLEM, 0) == NULL &&
		bk_find_record(records, BK_RECORD_UNFILLED, 0) == NULL &&
		bk_find_record(records, BK_RECORD_UNCHECKED, 0) == NULL)
		bk_add_record(follower, (BkRecord){BK_RECORD_PROBLEM, .detail = problem.text});
	bk_stamp_functions(follower, records);
}

static void
fill(const BkBuild *build)
{
	BkFollower *follower;
	List *leaves;
	uint64 *stamps;
	ListCell *item;

	/* No lock keeps new chunks away, so the list must still be whole once the snapshot is taken. */
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		AcceptInvalidationMessages();
		lock_tables(build->relation, AccessShareLock);
		follower = bk_lock_follower(build->relation, build->kind, RowExclusiveLock);
		leaves = bk_followed_leaves(follower);
		stamps = bk_leaf_stamps(follower, leaves);
		CommandCounterIncrement();
		PushActiveSnapshot(GetLatestSnapshot());
		if (list_difference_oid(present_leaves(follower), leaves) == NIL)
			break;
		PopActiveSnapshot();
	}

	Snapshot snapshot = RegisterSnapshot(GetActiveSnapshot());
	List *records = build->kind->read_records(follower, snapshot);

	build->fill(follower, leaves, records, snapshot, build->argument);
	foreach (item, records)
	{
		const BkRecord *record = lfirst(item);

		if (record->kind == BK_RECORD_PROBLEM || record->kind == BK_RECORD_UNFILLED ||
			record->kind == BK_RECORD_UNCHECKED ||
			(record->kind == BK_RECORD_LOSS && build->accepts_loss))
			bk_delete_record(follower, record);
	}
	foreach (item, leaves)
		bk_stamp_leaf(follower, records, lfirst_oid(item), stamps[foreach_current_index(item)]);
	UnregisterSnapshot(snapshot);
	PopActiveSnapshot();
}

/* If it is in order, every writer is capturing rows for it, and nothing needs mending. */
static bool
is_known_to_writers(BkFollower *follower)
{
	List *unproved;

	return follower != NULL &&
		   bk_examine(follower, bk_latest_records(follower), bk_followed_leaves(follower),
					  &unproved)
				   .text == NULL &&
		   unproved == NIL;
}

static void
run_build(const BkBuild *build, bool is_prepared)
{
	bk_write_captured_rows();

	if (!build->may_commit && !is_prepared &&
		(!is_known_to_writers(bk_follower(build->relation, NULL)) ||
		 !is_known_to_writers(lock_tables(build->relation, AccessShareLock))))
		lock_tables(build->relation, ShareRowExclusiveLock);
	bk_pause_rewrites(build->relation, build->may_commit);
	prepare(build);
	if (build->may_commit)
		bk_commit_in_procedure();
	if (build->may_commit || is_prepared)
		bk_wait_for_writers(bk_followed_tables(lock_tables(build->relation, AccessShareLock)));
	fill(build);
	if (!build->may_commit)
		return;
	bk_commit_in_procedure();
	bk_resume_rewrites(build->relation);
}

void
bk_build(const BkBuild *build)
{
	run_build(build, false);
}

void
bk_build_prepared(const BkBuild *build)
{
	run_build(build, true);
}
