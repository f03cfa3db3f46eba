/* Subtransactions for work that may fail or wait. */
#include "prelude.h"

#include "access/xact.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/resowner.h"

#include "compat/citus.h"
#include "compat/subtransaction.h"
#include "server/attempt.h"
#include "server/role.h"

/* Each try is a little longer than the last, or writers that always overlap would keep it out for
 * good. */
#define FIRST_TRY_MS 100
#define LONGER_BY_MS 10
#define LONGEST_PAUSE_MS 1000

/* A deadlock that outlasts this many tries is over a lock that the transaction held before. */
#define MOST_DEADLOCKS 3

ErrorData *
bk_attempt(void (*work)(void *), void *argument)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	if (IsInParallelMode() || bk_is_copying_to_local_shard())
	{
		work(argument);
		return NULL;
	}
	bk_begin_outer_subtransaction();
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	PG_TRY();
	{
		work(argument);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	bk_end_outer_subtransaction();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;
	if (error != NULL && (error->sqlerrcode == ERRCODE_QUERY_CANCELED ||
						  error->sqlerrcode == ERRCODE_T_R_SERIALIZATION_FAILURE))
		ReThrowError(error);
	return error;
}

typedef struct Try
{
	void (*work)(void *);
	void *argument;
	long ms;
} Try;

static void
try_briefly(void *argument)
{
	const Try *try = argument;
	int level = NewGUCNestLevel();

	bk_set_for_role("lock_timeout", psprintf("%ld", try->ms));
	bk_set_for_role("deadlock_timeout", "10");
	try->work(try->argument);
	AtEOXact_GUC(true, level);
}

void
bk_wait_politely(void (*work)(void *), void *argument)
{
	Try try = {work, argument, FIRST_TRY_MS};
	long waited = 0;
	int deadlocks = 0;
	ErrorData *error;

	while ((error = bk_attempt(try_briefly, &try)) != NULL)
	{
		long pause = Min(waited + try.ms, LONGEST_PAUSE_MS);

		deadlocks = error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED ? deadlocks + 1 : 0;
		waited += try.ms + pause;
		try.ms += LONGER_BY_MS;
		if ((deadlocks == 0 && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) ||
			deadlocks == MOST_DEADLOCKS || (LockTimeout > 0 && waited > LockTimeout))
			ReThrowError(error);
		FreeErrorData(error);
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, pause,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

typedef struct Locks
{
	const List *relations;
	LOCKMODE mode;
} Locks;

static void
lock_all(void *argument)
{
	const Locks *locks = argument;
	ListCell *item;

	foreach (item, locks->relations)
		LockRelationOid(lfirst_oid(item), locks->mode);
}

void
bk_lock_politely(const List *relations, LOCKMODE mode)
{
	bk_wait_politely(lock_all, &(Locks){relations, mode});
}

void
bk_wait_for_writers(const List *relations)
{
	List *tags = NIL;
	ListCell *item;

	foreach (item, relations)
	{
		LOCKTAG *tag = palloc(sizeof(LOCKTAG));

		SET_LOCKTAG_RELATION(*tag, MyDatabaseId, lfirst_oid(item));
		tags = lappend(tags, tag);
	}
	WaitForLockersMultiple(tags, ShareLock, false);
	list_free_deep(tags);
}
