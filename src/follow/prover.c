/*
 * A reader that finds a changed stamp can verify the follower for itself, but must not write. So a
 * background worker verifies it once more, and records the outcome for all sessions and standbys.
 */
#include "prelude.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat/timescale.h"
#include "follow/chunks.h"
#include "follow/ddl.h"
#include "follow/leaves.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "server/attempt.h"
#include "server/role.h"
#include "server/sql.h"

#define MS_BETWEEN_REQUESTS 2000

typedef struct Request
{
	Oid database;
	Oid follower;
} Request;

BK_EXPORT(extern void bk_prover_main(Datum unused));

static bool
take_prover_lock(Oid follower, LOCKMODE mode, bool keeps)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, follower, 2);
	if (LockAcquire(&tag, mode, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return false;
	return keeps || LockRelease(&tag, mode, false);
}

void
bk_request_prover(const BkFollower *follower)
{
	static Oid last_follower;
	static TimestampTz last_request;
	BackgroundWorker worker = {
		.bgw_name = "bitkit prover",
		.bgw_type = "bitkit prover",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "$libdir/bitkit",
		.bgw_function_name = "bk_prover_main",
	};

	if (RecoveryInProgress() || get_rel_persistence(follower->holder) == RELPERSISTENCE_TEMP ||
		(follower->relation == last_follower &&
		 !TimestampDifferenceExceeds(last_request, GetCurrentTimestamp(), MS_BETWEEN_REQUESTS)) ||
		!take_prover_lock(follower->relation, AccessShareLock, false))
		return;
	last_follower = follower->relation;
	last_request = GetCurrentTimestamp();
	memcpy(worker.bgw_extra, &(Request){MyDatabaseId, follower->relation}, sizeof(Request));

	/* If no slot is free, a later reader asks again. */
	(void) RegisterDynamicBackgroundWorker(&worker, NULL);
}

static BkFollower *
lock_for_proof(Oid relation)
{
	BkFollower *follower = bk_follower(relation, NULL);
	ListCell *item;

	if (follower == NULL)
		return NULL;
	foreach (item, bk_followed_tables(follower))
		LockRelationOid(lfirst_oid(item), AccessShareLock);
	/* A writer that began before a restore made the link does not know of the follower. */
	if (bk_functions_record(follower, bk_latest_records(follower)) == NULL)
		bk_wait_for_writers(bk_followed_tables(follower));
	return bk_lock_follower(relation, NULL, RowExclusiveLock);
}

static void
prove(Oid relation)
{
	BkFollower *follower = lock_for_proof(relation);
	List *unproved;
	ListCell *item;

	if (follower == NULL || !OidIsValid(follower->record_table) || !bk_may_rewrite_rows(follower))
		return;

	/* The stamps are taken before the snapshot, so a change after it shows as another stamp. */
	List *leaves = bk_followed_leaves(follower);
	uint64 *stamps = bk_leaf_stamps(follower, leaves);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	List *records = follower->kind->read_records(follower, snapshot);

	if (bk_examine(follower, records, leaves, &unproved).text == NULL && unproved != NIL)
	{
		BkProblem problem = follower->kind->verify(follower, unproved, records, snapshot);

		if (problem.text != NULL)
			bk_set_aside(follower, problem);
		else if (follower->kind->adopt != NULL)
			follower->kind->adopt(follower, records);
		foreach (item, problem.text == NULL ? leaves : NIL)
			bk_stamp_leaf(follower, records, lfirst_oid(item), stamps[foreach_current_index(item)]);
		bk_stamp_functions(follower, records);
	}
	UnregisterSnapshot(snapshot);
}

/* NULL unless it follows a hypertable, and has no other problem than its chunks. */
static BkFollower *
with_chunks_to_settle(Oid relation)
{
	BkFollower *follower = bk_follower(relation, NULL);
	List *unproved;

	return follower != NULL && bk_follows_hypertable(follower) &&
				   bk_examine(follower, bk_latest_records(follower), bk_followed_leaves(follower),
							  &unproved)
						   .text == NULL
			   ? follower
			   : NULL;
}

static void
settle_chunks(Oid relation)
{
	BkFollower *follower = with_chunks_to_settle(relation);

	/* A follower that has been restored is verified as a whole. */
	if (follower == NULL || bk_functions_record(follower, bk_latest_records(follower)) == NULL ||
		!bk_may_rewrite_rows(follower))
		return;
	if (!bk_verify_chunks(relation))
	{
		bk_pause_rewrites(relation, false);

		BkProblem problem = bk_mend_chunks(relation);

		if (problem.text != NULL)
			bk_set_aside(bk_follower(relation, NULL), problem);
	}
	if ((follower = bk_lock_follower(relation, NULL, RowExclusiveLock)) != NULL)
		bk_remove_old_leaves(follower);
}

/* A chunk that has changed since settle_chunks() is left to the next prover, which can mend it. */
static void
prove_other_leaves(Oid relation)
{
	BkFollower *follower = with_chunks_to_settle(relation);

	if (follower == NULL || bk_functions_record(follower, bk_latest_records(follower)) == NULL ||
		list_length(bk_unproved_leaves(follower, bk_latest_records(follower),
									   bk_followed_leaves(follower), NULL)) >
			list_length(bk_unproved_chunks(follower)))
		prove(relation);
}

/* Each step is a transaction, so that the first stands if the second cannot get its locks. */
static void
run_step(void (*step)(Oid relation), Oid relation)
{
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());

	/* TimescaleDB loads when a first statement is analysed. */
	bk_run_sql("SELECT");
	if (!bk_timescale_is_restoring() && take_prover_lock(relation, AccessExclusiveLock, true))
		step(relation);
	PopActiveSnapshot();
	CommitTransactionCommand();
}

void
bk_prover_main(pg_attribute_unused() Datum unused)
{
	Request request;

	memcpy(&request, MyBgworkerEntry->bgw_extra, sizeof(request));
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(request.database, InvalidOid, 0);
	SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);

	/* It gives up before a command that it is in the way of could find a deadlock. */
	SetConfigOption("lock_timeout", psprintf("%d", Max(DeadlockTimeout / 4, 1)), PGC_SUSET,
					PGC_S_OVERRIDE);
	pgstat_report_activity(STATE_RUNNING, "verifying a rollup or a filter table");
	run_step(settle_chunks, request.follower);
	run_step(prove_other_leaves, request.follower);
}
