/*
 * Deleting keys while writers go on.
 *
 * The deleter checks the followed tables when its statement ends, and again as it commits. Before
 * the second check it waits for the writers that may have read one of its keys earlier. A later
 * writer sees that the key is being deleted, uses it all the same, and takes a lock that the
 * deleter must wait for too. So it is always the deletion that waits or fails.
 *
 * A rollup's writer lets go of both locks once its parts are written. The deleter looks into those
 * parts, and so waits only for a transaction that has one of its keys.
 */
#include "prelude.h"

#include "access/xact.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "dictionary/deletion.h"
#include "dictionary/numbers.h"
#include "follow/capture.h"
#include "roaring/core/accumulator.h"
#include "roaring/core/width.h"
#include "server/attempt.h"

/* Whoever holds a dictionary for longer is waited for until it ends. */
#define MS_OF_BRIEF_USE 100

BkDictionaryUsers bk_dictionary_users;

/* The keys of one dictionary that this transaction has tried to delete. */
typedef struct Deletion
{
	Oid dictionary;
	BkKeyTable *keys;
	List *numbers;  /* the latest of each key */
	uint32 checked; /* how many of the keys a statement has checked */
} Deletion;

static List *deletions;

static Deletion *
deletion_in(Oid dictionary)
{
	ListCell *item;

	foreach (item, deletions)
		if (((Deletion *) lfirst(item))->dictionary == dictionary)
			return lfirst(item);
	return NULL;
}

void
bk_declare_use(Oid dictionary)
{
	LockDatabaseObject(RelationRelationId, dictionary, BK_DICTIONARY_USING, RowExclusiveLock);
}

void
bk_veto_deletion(Oid dictionary)
{
	LockDatabaseObject(RelationRelationId, dictionary, BK_DICTIONARY_VETO, RowExclusiveLock);
}

static void
wait_for_transaction(void *transaction)
{
	VirtualXactLock(*(VirtualTransactionId *) transaction, true);
}

static void
exclude_vetoes(void *dictionary)
{
	LockDatabaseObject(RelationRelationId, *(Oid *) dictionary, BK_DICTIONARY_VETO, ShareLock);
}

void
bk_end_use(Oid dictionary, bool has_vetoed)
{
	UnlockDatabaseObject(RelationRelationId, dictionary, BK_DICTIONARY_USING, RowExclusiveLock);
	if (has_vetoed)
		UnlockDatabaseObject(RelationRelationId, dictionary, BK_DICTIONARY_VETO, RowExclusiveLock);
}

static bool
is_using(Oid dictionary, VirtualTransactionId user)
{
	LOCKTAG tag;
	int count;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, dictionary, BK_DICTIONARY_USING);

	const VirtualTransactionId *users = GetLockConflicts(&tag, ShareLock, &count);

	while (count > 0 && !VirtualTransactionIdEquals(users[count - 1], user))
		count--;
	return count > 0;
}

static void
wait_for_writer(void *writer)
{
	XactLockTableWait(*(TransactionId *) writer, NULL, NULL, XLTW_None);
}

void
bk_outwait_users(Oid dictionary, const BkSet *numbers)
{
	TransactionId writer;
	LOCKTAG tag;
	int count;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, dictionary, BK_DICTIONARY_USING);

	VirtualTransactionId *users = GetLockConflicts(&tag, ShareLock, &count);

	for (int i = 0; i < count; i++)
	{
		for (int ms = 0; ms < MS_OF_BRIEF_USE && is_using(dictionary, users[i]); ms++)
			pg_usleep(1000);
		if (is_using(dictionary, users[i]))
			bk_wait_politely(wait_for_transaction, &users[i]);
	}
	for (;;)
	{
		bk_wait_politely(exclude_vetoes, &dictionary);
		if (!TransactionIdIsValid(writer = bk_dictionary_users.find_writer(dictionary, numbers)))
			return;
		UnlockDatabaseObject(RelationRelationId, dictionary, BK_DICTIONARY_VETO, ShareLock);
		bk_wait_politely(wait_for_writer, &writer);
	}
}

void
bk_note_deleted_key(const BkDictionary *dictionary, Datum key, int32 number)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	Deletion *deletion = deletion_in(dictionary->id);
	uint32 place;

	if (deletion == NULL)
	{
		deletion = palloc0(sizeof(Deletion));
		deletion->dictionary = dictionary->id;
		deletion->keys = bk_key_table_create(bk_key_equality(dictionary->key_type), 1);
		deletions = lappend(deletions, deletion);
	}
	MemoryContextSwitchTo(caller);
	bk_key_table_add(deletion->keys, &(BkVector){&key, NULL}, 1, &place);
	MemoryContextSwitchTo(TopTransactionContext);
	if (place == (uint32) list_length(deletion->numbers))
		deletion->numbers = lappend_int(deletion->numbers, number);
	else
	{
		lfirst_int(list_nth_cell(deletion->numbers, (int) place)) = number;
		deletion->checked = 0;
	}
	MemoryContextSwitchTo(caller);
}

int32
bk_deleted_number(Oid dictionary, Datum key)
{
	Deletion *deletion = deletion_in(dictionary);
	uint32 place = BK_KEY_ABSENT;

	if (deletion != NULL)
		bk_key_table_find(deletion->keys, &(BkVector){&key, NULL}, 1, &place);
	return place != BK_KEY_ABSENT ? list_nth_int(deletion->numbers, (int) place) : 0;
}

/* A trigger may have spared a row, or a savepoint brought it back. */
static BkDeletedKeys
really_deleted(const Deletion *deletion, uint32 first)
{
	BkAccumulator *numbers = palloc(sizeof(BkAccumulator));
	int32 *present = palloc(list_length(deletion->numbers) * sizeof(int32));
	BkDictionary dictionary;

	bk_dictionary_open(&dictionary, deletion->dictionary, AccessShareLock);

	BkKeyTable *keys = bk_key_table_create(bk_key_equality(dictionary.key_type), 1);
	Snapshot latest = RegisterSnapshot(GetLatestSnapshot());

	bk_find_numbers(&dictionary, deletion->keys, latest, present);
	UnregisterSnapshot(latest);
	bk_dictionary_close(&dictionary);
	bk_accumulator_init(numbers, BK_OR);
	for (uint32 i = first; i < bk_key_table_count(deletion->keys); i++)
	{
		Datum key = bk_key_table_value(deletion->keys, i, 0).value;
		int32 number = list_nth_int(deletion->numbers, (int) i);

		if (present[i] != number)
			bk_accumulator_add_member(numbers, bk_number_to_member(number, BK_WIDTH_32));
		if (present[i] == 0)
			bk_key_table_add(keys, &(BkVector){&key, NULL}, 1, &(uint32){0});
	}
	return (BkDeletedKeys){deletion->dictionary, keys, bk_accumulator_view(numbers)};
}

void
bk_check_deleted_keys(Oid dictionary)
{
	Deletion *deletion = deletion_in(dictionary);

	if (deletion == NULL || deletion->checked == bk_key_table_count(deletion->keys))
		return;

	/* The same statement may have deleted the rows that had the keys. */
	bk_write_captured_rows();
	CommandCounterIncrement();

	BkDeletedKeys deleted = really_deleted(deletion, deletion->checked);

	if (deleted.numbers.length > 0)
		bk_dictionary_users.check_deleted(&deleted);
	deletion->checked = bk_key_table_count(deletion->keys);
}

static void
check_before_commit(const Deletion *deletion)
{
	if (get_rel_name(deletion->dictionary) == NULL)
		return;
	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());

	BkDeletedKeys deleted = really_deleted(deletion, 0);

	if (deleted.numbers.length > 0)
	{
		bk_outwait_users(deletion->dictionary, &deleted.numbers);
		bk_dictionary_users.check_deleted(&deleted);
	}
	PopActiveSnapshot();
}

static void
on_transaction_event(XactEvent event, pg_attribute_unused() void *argument)
{
	ListCell *item;

	if (deletions != NIL && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE))
	{
		bk_write_captured_rows();
		foreach (item, deletions)
			check_before_commit(lfirst(item));
	}
	deletions = NIL;
}

void
bk_dictionary_deletion_init(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
}
