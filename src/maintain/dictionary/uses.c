/*
 * Whoever deletes a key looks for its number in the rollups, but sees only what has committed. So a
 * writer records the numbers that it stores. If a deletion has overlapped its transaction, it looks
 * them up again as it commits.
 *
 * Each side first takes a shared lock of its own, and then looks for the other's, so at least one
 * of them sees the other. A writer never waits, and a deletion waits only for writers that are
 * already committing.
 */
#include "prelude.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/relation.h"
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/rel.h"

#include "maintain/dictionary/dictionary.h"
#include "maintain/dictionary/table.h"
#include "maintain/dictionary/uses.h"
#include "roaring/core/accumulator.h"
#include "storage/scratch.h"

/* The two locks of a dictionary. */
typedef enum Activity
{
	COMMITTING = 1,
	DELETING
} Activity;

/* The numbers that this transaction has taken from one dictionary for one rollup. */
typedef struct Use
{
	Oid dictionary;
	Oid rollup;
	BkAccumulator ids;
	bool is_doubtful;
} Use;

static List *uses;
static Oid current_rollup;

static void
declare(Oid dictionary, Activity activity)
{
	LockDatabaseObject(RelationRelationId, dictionary, activity, RowExclusiveLock);
}

static LOCKTAG
lock_of(Oid dictionary, Activity activity)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, dictionary, activity);
	return tag;
}

void
bk_announce_deletion(Oid dictionary)
{
	declare(dictionary, DELETING);

	/* For the writers that commit after the lock has gone. */
	CacheInvalidateRelcacheByRelid(dictionary);
	WaitForLockers(lock_of(dictionary, COMMITTING), ShareLock, false);
	AcceptInvalidationMessages();
}

/* GetLockConflicts() would miss a deleter that has committed, and not yet sent its invalidation. */
static bool
is_anyone_deleting(Oid dictionary)
{
	LOCKTAG tag = lock_of(dictionary, DELETING);

	if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, ShareLock, false);
	return false;
}

void
bk_doubt_numbers(Oid table)
{
	ListCell *item;

	foreach (item, uses)
		if (!OidIsValid(table) || ((Use *) lfirst(item))->dictionary == table)
			((Use *) lfirst(item))->is_doubtful = true;
}

/* SnapshotDirty reports no deleter for a row that is itself uncommitted. */
static bool
is_being_deleted(HeapTuple row, const SnapshotData *dirty)
{
	bool is_ending =
		TransactionIdIsValid(dirty->xmax) ||
		(TransactionIdIsValid(dirty->xmin) && !HeapTupleHeaderIsOnlyLocked(row->t_data));

	return is_ending && ItemPointerEquals(&row->t_self, &row->t_data->t_ctid);
}

static bool
will_remain(const BkDictionary *dictionary, Relation table, int32 id)
{
	SnapshotData dirty = {.snapshot_type = SNAPSHOT_DIRTY};
	bool is_present = false, is_doomed = false;
	ScanKeyData condition;
	HeapTuple row;

	ScanKeyInit(&condition, dictionary->id_column, BTEqualStrategyNumber, F_INT4EQ,
				Int32GetDatum(id));

	SysScanDesc scan = systable_beginscan(table, dictionary->id_index,
										  OidIsValid(dictionary->id_index), &dirty, 1, &condition);

	while ((row = systable_getnext(scan)) != NULL)
	{
		is_present = true;
		is_doomed |= is_being_deleted(row, &dirty);
	}
	systable_endscan(scan);
	return is_present && !is_doomed;
}

static void
look_up_again(Use *use)
{
	Relation table = try_relation_open(use->dictionary, AccessShareLock);
	BkSet ids = bk_accumulator_view(&use->ids);
	BkMemberCursor cursor = {.set = &ids};
	BkDictionary dictionary;
	BkAccumulator deleted;
	uint64 id;

	if (table == NULL)
		return;
	bk_dictionary_describe(&dictionary, table, AccessShareLock);
	bk_accumulator_init(&deleted, BK_OR);
	while (bk_next_member(&cursor, &id))
	{
		CHECK_FOR_INTERRUPTS();
		if (!BK_IN_SCRATCH(will_remain(&dictionary, table, (int32) id)))
			bk_accumulator_add_member(&deleted, id);
	}
	relation_close(table, NoLock);

	BkSet lost = bk_accumulator_view(&deleted);

	if (lost.length > 0)
		bk_dictionary_deleted_hook(use->dictionary, &lost, use->rollup);
}

void
bk_check_recorded_numbers(void)
{
	ListCell *item;

	foreach (item, uses)
	{
		Use *use = lfirst(item);

		declare(use->dictionary, COMMITTING);
		use->is_doubtful |= is_anyone_deleting(use->dictionary);
		AcceptInvalidationMessages();
		if (use->is_doubtful)
			look_up_again(use);
	}
	uses = NIL;
}

static void
on_transaction_event(XactEvent event, pg_attribute_unused() void *argument)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		bk_check_recorded_numbers();
	uses = NIL;
	current_rollup = InvalidOid;
}

Oid
bk_record_numbers_for(Oid rollup)
{
	static bool is_listening;
	Oid outer = current_rollup;

	if (!is_listening)
		RegisterXactCallback(on_transaction_event, NULL);
	is_listening = true;
	current_rollup = rollup;
	return outer;
}

static Use *
new_use(Oid dictionary)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	Use *use = palloc(sizeof(Use));

	*use = (Use){.dictionary = dictionary, .rollup = current_rollup};
	bk_accumulator_init(&use->ids, BK_OR);
	uses = lappend(uses, use);
	MemoryContextSwitchTo(caller);
	return use;
}

static Use *
use_of(Oid dictionary)
{
	ListCell *item;

	foreach (item, uses)
	{
		Use *use = lfirst(item);

		if (use->dictionary == dictionary && use->rollup == current_rollup)
			return use;
	}
	return new_use(dictionary);
}

void
bk_record_number(Oid dictionary, int32 id)
{
	if (OidIsValid(current_rollup))
		bk_accumulator_add_member(&use_of(dictionary)->ids, (uint32) id);
}
