/* Deciding whether a follower matches its tables. */
#include "prelude.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "follow/chunks.h"
#include "follow/leaves.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "server/invalidation.h"

/* A verdict, and the snapshot that it is for. Probes ask again for every row. */
typedef struct KeptVerdict
{
	BkVerdict verdict;
	MemoryContext memory;
	uint64 catalog_changes;
	SnapshotData snapshot; /* with its own copy of the running transactions */
	TimestampTz transaction_start;
	BkEffort effort;
} KeptVerdict;

/* A transaction that ends either raises xmax, or is one of those below it that were running. */
typedef struct Moment
{
	TransactionId xmax;
	int64 running;
} Moment;

/* A stamp that this backend has verified. That holds for its later snapshots too. */
typedef struct Verified
{
	uint64 stamp;
	Moment moment;
} Verified;

static HTAB *verified;

static List *outrun;
static TimestampTz outrun_transaction;

void
bk_outrun_snapshot(const BkFollower *follower)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	if (outrun_transaction != GetCurrentTransactionStartTimestamp())
	{
		list_free(outrun);
		outrun = NIL;
	}
	outrun_transaction = GetCurrentTransactionStartTimestamp();
	outrun = list_append_unique_oid(outrun, follower->relation);
	MemoryContextSwitchTo(caller);
}

static bool
is_outrun(const BkFollower *follower)
{
	return outrun_transaction == GetCurrentTransactionStartTimestamp() &&
		   list_member_oid(outrun, follower->relation);
}

static BkProblem
recorded_problem(const BkFollower *follower, const List *records)
{
	const BkRecord *record = bk_find_record(records, BK_RECORD_LOSS, InvalidOid);
	const BkRecord *functions = bk_functions_record(follower, records);

	if (record != NULL || (record = bk_find_record(records, BK_RECORD_PROBLEM, 0)) != NULL)
		return (BkProblem){record->detail, .is_loss = record->kind == BK_RECORD_LOSS};
	if (bk_find_record(records, BK_RECORD_UNFILLED, InvalidOid) != NULL ||
		bk_find_record(records, BK_RECORD_UNCHECKED, InvalidOid) != NULL)
		return (BkProblem){.text = BK_NOT_FILLED};
	if (functions != NULL && functions->stamp != follower->functions)
		return (BkProblem){.text = "A function that it calls has changed."};
	return follower->kind->check_records != NULL ? follower->kind->check_records(follower, records)
												 : (BkProblem){0};
}

static int
compare_stamps(const void *a, const void *b)
{
	return (*(const uint64 *) a > *(const uint64 *) b) -
		   (*(const uint64 *) a < *(const uint64 *) b);
}

List *
bk_unproved_leaves(const BkFollower *follower, const List *records, const List *leaves,
				   const char **fault)
{
	uint64 *stamps = palloc(list_length(records) * sizeof(uint64));
	List *unproved = NIL;
	Size count = 0;
	ListCell *item;

	foreach (item, records)
		if (((BkRecord *) lfirst(item))->kind == BK_RECORD_LEAF)
			stamps[count++] = ((BkRecord *) lfirst(item))->stamp;
	qsort(stamps, count, sizeof(uint64), compare_stamps);
	for (int i = 0; i < list_length(leaves) && (fault == NULL || *fault == NULL); i++)
	{
		const char *found;
		uint64 stamp = bk_leaf_stamp(follower, list_nth_oid(leaves, i), &found);

		/* Nothing is locked, so a retention policy may have dropped the leaf just now. */
		if (found != NULL && !list_member_oid(follower->sources, list_nth_oid(leaves, i)) &&
			get_rel_name(list_nth_oid(leaves, i)) == NULL)
			continue;
		if (found != NULL || bsearch(&stamp, stamps, count, sizeof(uint64), compare_stamps) == NULL)
			unproved = lappend_oid(unproved, list_nth_oid(leaves, i));
		if (fault != NULL)
			*fault = found;
	}
	return unproved;
}

BkProblem
bk_examine(BkFollower *follower, const List *records, const List *leaves, List **unproved)
{
	BkProblem problem = recorded_problem(follower, records);

	if (problem.text == NULL)
		problem.text = follower->fault;
	*unproved = bk_unproved_leaves(follower, records, leaves, &problem.text);
	return problem;
}

bool
bk_has_old_leaves(const List *records, const List *leaves)
{
	int count = 0;
	ListCell *item;

	foreach (item, records)
		count += ((BkRecord *) lfirst(item))->kind == BK_RECORD_LEAF;
	return count > list_length(leaves);
}

/* Leaves out a partition that is being detached, for just the snapshots that the planner does. */
static List *
readable_leaves(BkFollower *follower)
{
	List *tables = list_copy(follower->sources);
	List *leaves = NIL;

	for (int i = 0; i < list_length(tables); i++)
	{
		Oid table = list_nth_oid(tables, i);

		if (follower->reads_children)
			tables = list_concat(tables, find_inheritance_children(table, NoLock));
		if (get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE)
			leaves = lappend_oid(leaves, table);
	}
	return leaves;
}

static Moment
moment_of(Snapshot snapshot)
{
	return (Moment){snapshot->xmax, snapshot->takenDuringRecovery ? (int64) snapshot->subxcnt
																  : (int64) snapshot->xcnt};
}

static bool
has_reached(Snapshot snapshot, Moment moment)
{
	Moment own = moment_of(snapshot);

	return own.xmax == moment.xmax ? own.running <= moment.running
								   : TransactionIdFollows(own.xmax, moment.xmax);
}

static List *
without_verified(const BkFollower *follower, List *leaves, Snapshot snapshot)
{
	const char *fault;
	ListCell *item;

	foreach (item, leaves)
	{
		uint64 stamp = bk_leaf_stamp(follower, lfirst_oid(item), &fault);
		const Verified *known = verified ? hash_search(verified, &stamp, HASH_FIND, NULL) : NULL;

		if (known != NULL && has_reached(snapshot, known->moment))
			leaves = foreach_delete_current(leaves, item);
	}
	return leaves;
}

/* An old snapshot says nothing of what has happened to the leaves since, and so gets no stamps. */
static List *
stamps_to_verify(const BkFollower *follower, const List *leaves, Snapshot snapshot)
{
	List *stamps = NIL;
	const char *fault;
	ListCell *item;

	foreach (item, leaves)
	{
		Verified *entry = palloc(sizeof(Verified));

		*entry = (Verified){bk_leaf_stamp(follower, lfirst_oid(item), &fault), moment_of(snapshot)};
		if (fault == NULL)
			stamps = lappend(stamps, entry);
	}
	return !IsInParallelMode() && has_reached(snapshot, moment_of(GetLatestSnapshot())) ? stamps
																						: NIL;
}

static void
remember_verified(const List *stamps)
{
	ListCell *item;

	if (verified == NULL)
		verified = hash_create("bitkit verified stamps", 16,
							   &(HASHCTL){.keysize = sizeof(uint64), .entrysize = sizeof(Verified)},
							   HASH_ELEM | HASH_BLOBS);
	foreach (item, stamps)
	{
		const Verified *entry = lfirst(item);

		*(Verified *) hash_search(verified, &entry->stamp, HASH_ENTER, NULL) = *entry;
	}
}

static BkProblem
prove_leaves(BkFollower *follower, const BkVerdict *verdict, List *unproved, Snapshot snapshot,
			 BkEffort effort)
{
	const List *latest = follower->kind->read_records(follower, SnapshotSelf);
	List *still_unproved;
	bool is_sound_now = bk_examine(follower, latest, unproved, &still_unproved).text == NULL &&
						still_unproved == NIL;

	/* History does not depend on what the tables hold now, so an old snapshot has its own. */
	if (is_sound_now && follower->keeps_history &&
		bk_functions_record(follower, verdict->records) != NULL)
		return (BkProblem){0};
	if (!is_sound_now)
		bk_request_prover(follower);
	if ((unproved = without_verified(follower, unproved, snapshot)) == NIL)
		return (BkProblem){0};
	if (effort == BK_STAMPS_ONLY)
		return (BkProblem){.text = "Its tables have been rewritten, and are yet to be verified."};

	const List *stamps = stamps_to_verify(follower, unproved, snapshot);
	BkProblem problem = follower->kind->verify(follower, unproved, verdict->records, snapshot);

	if (problem.text == NULL)
		remember_verified(stamps);
	else if (is_sound_now)
		problem =
			(BkProblem){"The snapshot is older than its last rebuild, or than a change to the "
						"partitions of its table.",
						.is_old_snapshot = true};
	return problem;
}

/*
 * A merge is seen to drop one chunk a moment before it announces the new storage of the other. It
 * keeps its locks until it has.
 */
static void
await_removals(const List *records, const List *leaves)
{
	ListCell *item;

	foreach (item, records)
	{
		const BkRecord *record = lfirst(item);

		if (record->kind != BK_RECORD_LEAF || !OidIsValid(record->table) ||
			list_member_oid(leaves, record->table))
			continue;
		LockRelationOid(record->table, AccessShareLock);
		UnlockRelationOid(record->table, AccessShareLock);
	}
}

static void
decide(BkFollower *follower, BkVerdict *verdict, Snapshot snapshot, BkEffort effort)
{
	List *unproved;

	*verdict = (BkVerdict){.leaves = readable_leaves(follower)};
	if (OidIsValid(follower->record_table))
		verdict->records = follower->kind->read_records(follower, snapshot);

	bool has_lost_chunks =
		bk_has_old_leaves(verdict->records, verdict->leaves) && bk_follows_hypertable(follower);

	if (has_lost_chunks)
		await_removals(verdict->records, verdict->leaves);
	verdict->problem = bk_examine(follower, verdict->records, verdict->leaves, &unproved);
	if (verdict->problem.text == NULL && is_outrun(follower))
		verdict->problem = (BkProblem){"This transaction has changed it by rows that its snapshot "
									   "does not see.",
									   .is_old_snapshot = true};
	if (verdict->problem.text == NULL && unproved != NIL)
		verdict->problem = prove_leaves(follower, verdict, unproved, snapshot, effort);
	else if (verdict->problem.text == NULL && has_lost_chunks)
		bk_request_prover(follower);
}

static bool
still_holds(const KeptVerdict *kept, Snapshot snapshot, BkEffort effort)
{
	const SnapshotData *old = &kept->snapshot;

	return kept->catalog_changes == bk_catalog_changes && kept->effort == effort &&
		   kept->transaction_start == GetCurrentTransactionStartTimestamp() &&
		   old->xmin == snapshot->xmin && old->xmax == snapshot->xmax &&
		   old->curcid == snapshot->curcid && old->xcnt == snapshot->xcnt &&
		   old->subxcnt == snapshot->subxcnt &&
		   (old->xcnt == 0 ||
			memcmp(old->xip, snapshot->xip, old->xcnt * sizeof(TransactionId)) == 0);
}

const BkVerdict *
bk_prove(BkFollower *follower, Snapshot snapshot, BkEffort effort)
{
	KeptVerdict *kept = (KeptVerdict *) follower->verdict;

	if (kept == NULL)
	{
		kept = MemoryContextAllocZero(follower->memory, sizeof(KeptVerdict));
		kept->memory =
			AllocSetContextCreate(follower->memory, "bitkit verdict", ALLOCSET_SMALL_SIZES);
		follower->verdict = &kept->verdict;
	}
	if (still_holds(kept, snapshot, effort))
		return &kept->verdict;

	MemoryContext caller = MemoryContextSwitchTo(kept->memory);

	kept->transaction_start = 0;
	kept->catalog_changes = bk_catalog_changes;
	MemoryContextReset(kept->memory);
	PushActiveSnapshot(snapshot);
	decide(follower, &kept->verdict, snapshot, effort);
	PopActiveSnapshot();
	kept->effort = effort;
	kept->snapshot = *snapshot;
	kept->snapshot.xip = palloc(snapshot->xcnt * sizeof(TransactionId));
	for (uint32 i = 0; i < snapshot->xcnt; i++)
		kept->snapshot.xip[i] = snapshot->xip[i];
	kept->transaction_start = GetCurrentTransactionStartTimestamp();
	MemoryContextSwitchTo(caller);
	return &kept->verdict;
}
