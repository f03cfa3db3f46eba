/*
 * The keys that this transaction has added to filter tables, and has yet to write.
 *
 * They are written as it commits, or earlier if they outgrow maintenance_work_mem. Writing each at
 * once would leave a dead row version for every key, which nothing could prune before the commit,
 * and which each later add to that part would have to step over.
 */
#include "prelude.h"

#include "access/xact.h"
#include "lib/ilist.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "bloom/hash_set.h"
#include "maintain/filter_table/pending.h"
#include "maintain/filter_table/writer.h"

#define FIRST_SET_SIZE 4

/* A key's share of a set that has just doubled, and of the sorted copy. */
#define BYTES_PER_KEY 32

/* The keys that one subtransaction added to one table. */
struct BkPendingKeys
{
	dlist_node link;
	Oid table;
	int depth;
	BkKeyType key_type;
	Oid checked_user;
	BkHashSet *hashes;
	Size limit;
};

/* Deepest first, in TopTransactionContext. */
static dlist_head batches = DLIST_STATIC_INIT(batches);

/* Set once the batches are written: another module's commit hook may still insert rows. */
static bool is_committing;

static BkPendingKeys *
batch_of(dlist_node *link)
{
	return dlist_container(BkPendingKeys, link, link);
}

static BkPendingKeys *
find_batch(Oid table, int depth)
{
	dlist_iter each;

	dlist_foreach (each, &batches)
	{
		BkPendingKeys *batch = batch_of(each.cur);

		if (batch->depth < depth)
			break;
		if (batch->depth == depth && batch->table == table)
			return batch;
	}
	return NULL;
}

/* Not in the current context: a subtransaction's is kept to the end once it has been used. */
static uint64 *
list_batch(BkPendingKeys *batch)
{
	uint64 *hashes =
		MemoryContextAllocHuge(TopTransactionContext, batch->hashes->members * sizeof(uint64));

	bk_hash_set_list(batch->hashes, hashes);
	return hashes;
}

static Size
memory_limit(void)
{
	return (Size) maintenance_work_mem * 1024 / BYTES_PER_KEY;
}

static void
write_batch(BkPendingKeys *batch)
{
	Size count = batch->hashes->members;
	BkFilterTable table;

	if (count == 0 || !SearchSysCacheExists1(RELOID, ObjectIdGetDatum(batch->table)))
		return;

	/* Rights were checked as each key came. */
	bk_filter_table_open(&table, batch->table, RowExclusiveLock, ACL_NO_RIGHTS);

	/* A snapshot from before a rebuild could not find these keys in the table, so they stay. */
	if (bk_prepare_for_keys(&table, batch->key_type) || is_committing)
	{
		uint64 *hashes = list_batch(batch);
		BkTableWriter *writer = bk_writer_begin(&table);

		bk_sort_hashes(hashes, count);
		bk_writer_add_hashes(writer, hashes, count);
		bk_writer_end(writer);
		pfree(hashes);
		bk_hash_set_reset(batch->hashes);
	}
	batch->limit = batch->hashes->members + memory_limit();
	bk_filter_table_close(&table);
}

static void
write_all_batches(void)
{
	dlist_iter each;

	is_committing = true;
	if (dlist_is_empty(&batches))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	dlist_foreach (each, &batches)
		write_batch(batch_of(each.cur));
	PopActiveSnapshot();
}

static void
on_transaction_event(XactEvent event, pg_attribute_unused() void *argument)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		write_all_batches();
	else if (event != XACT_EVENT_PARALLEL_PRE_COMMIT)
	{
		dlist_init(&batches);
		is_committing = false;
	}
}

static void
drop_batch(BkPendingKeys *batch)
{
	dlist_delete(&batch->link);
	bk_hash_set_destroy(batch->hashes);
	pfree(batch);
}

static void
hand_to_parent(BkPendingKeys *batch)
{
	BkPendingKeys *parent = find_batch(batch->table, batch->depth - 1);

	if (parent == NULL)
	{
		batch->depth--;
		return;
	}

	uint64 *hashes = list_batch(batch);

	bk_hash_set_add_all(parent->hashes, hashes, batch->hashes->members);
	pfree(hashes);
	drop_batch(batch);
}

static void
on_subtransaction_event(SubXactEvent event, pg_attribute_unused() SubTransactionId own,
						pg_attribute_unused() SubTransactionId parent,
						pg_attribute_unused() void *argument)
{
	int depth = GetCurrentTransactionNestLevel();
	dlist_mutable_iter each;

	if (event != SUBXACT_EVENT_PRE_COMMIT_SUB && event != SUBXACT_EVENT_ABORT_SUB)
		return;
	dlist_foreach_modify (each, &batches)
	{
		BkPendingKeys *batch = batch_of(each.cur);

		if (batch->depth < depth - 1)
			break;
		if (batch->depth < depth)
			continue;
		if (event == SUBXACT_EVENT_ABORT_SUB)
			drop_batch(batch);
		else
			hand_to_parent(batch);
	}
}

static BkPendingKeys *
new_batch(Oid table, int depth)
{
	static bool has_callbacks;

	if (!has_callbacks)
	{
		RegisterXactCallback(on_transaction_event, NULL);
		RegisterSubXactCallback(on_subtransaction_event, NULL);
		has_callbacks = true;
	}

	BkPendingKeys *batch = MemoryContextAlloc(TopTransactionContext, sizeof(BkPendingKeys));

	*batch =
		(BkPendingKeys){.table = table,
						.depth = depth,
						.hashes = bk_hash_set_create(TopTransactionContext, FIRST_SET_SIZE, NULL),
						.limit = memory_limit()};
	dlist_push_head(&batches, &batch->link);
	return batch;
}

BkPendingKeys *
bk_pending_open(Oid id, BkKeyType key_type)
{
	int depth = GetCurrentTransactionNestLevel();
	BkPendingKeys *batch = find_batch(id, depth);
	BkFilterTable table;

	if (batch != NULL && batch->key_type == key_type && batch->checked_user == GetUserId() &&
		!XactReadOnly)
		return batch;

	/* The lock stays, and so makes a rebuild wait for the rows that these keys belong to. */
	bk_check_writable(id);
	bk_filter_table_open(&table, id, RowExclusiveLock, BK_TABLE_WRITE_RIGHTS);
	bk_prepare_for_keys(&table, key_type);
	bk_filter_table_close(&table);

	if (batch == NULL)
		batch = new_batch(id, depth);
	batch->key_type = key_type;
	batch->checked_user = GetUserId();
	return batch;
}

void
bk_pending_add(BkPendingKeys *batch, const uint64 *hashes, Size count)
{
	bool found;

	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		bk_hash_set_insert(batch->hashes, hashes[i], &found);
		if (batch->hashes->members >= batch->limit)
			write_batch(batch);
	}
	if (is_committing)
		write_batch(batch);
}

bool
bk_pending_has(Oid table, uint64 hash)
{
	dlist_iter each;

	dlist_foreach (each, &batches)
	{
		BkPendingKeys *batch = batch_of(each.cur);

		if (batch->table == table && bk_hash_set_lookup(batch->hashes, hash) != NULL)
			return true;
	}
	return false;
}

uint64 *
bk_pending_list(Oid table, Size *count)
{
	uint64 *hashes = palloc(sizeof(uint64));
	dlist_iter each;

	*count = 0;
	dlist_foreach (each, &batches)
	{
		BkPendingKeys *batch = batch_of(each.cur);

		if (batch->table != table)
			continue;
		hashes = repalloc_huge(hashes, (*count + batch->hashes->members) * sizeof(uint64));
		bk_hash_set_list(batch->hashes, hashes + *count);
		*count += batch->hashes->members;
	}
	bk_sort_hashes(hashes, *count);
	return hashes;
}
