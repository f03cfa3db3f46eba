/*
 * The keys that this transaction has added to filter tables, and has yet to write.
 *
 * They are written as it commits, or earlier if they outgrow maintenance_work_mem. Collecting them
 * lets one rewrite of a part serve all the keys that fall in it.
 */
#include "prelude.h"

#include "access/xact.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "bloom/hash_set.h"
#include "common/sort.h"
#include "filter_table/deferred.h"
#include "filter_table/header.h"
#include "filter_table/records.h"
#include "filter_table/writer.h"
#include "follow/capture.h"

#define FIRST_SET_SIZE 4

/* A key's share of a set that has just doubled, and of the copies that sorting and writing take. */
#define BYTES_PER_KEY 40

/* The keys that one subtransaction added to one table. */
typedef struct Batch
{
	dlist_node link;
	Oid table;
	int depth;
	BkKeyType key_type;
	bool has_own_keys;
	BkHashSet *hashes;
} Batch;

/* Deepest first, in TopTransactionContext. */
static dlist_head batches = DLIST_STATIC_INIT(batches);
static List *written_tables;

/* Set once the batches are written: another commit hook may still insert rows. */
static bool is_committing;

static Batch *
batch_of(dlist_node *link)
{
	return dlist_container(Batch, link, link);
}

static Batch *
find_batch(Oid table, int depth)
{
	dlist_iter each;

	dlist_foreach (each, &batches)
	{
		Batch *batch = batch_of(each.cur);

		if (batch->depth < depth)
			break;
		if (batch->depth == depth && batch->table == table)
			return batch;
	}
	return NULL;
}

/* Not in the current context: a subtransaction's is kept to the end once it has been used. */
static uint64 *
list_batch(Batch *batch)
{
	uint64 *hashes =
		MemoryContextAllocHuge(TopTransactionContext, batch->hashes->members * sizeof(uint64));

	bk_hash_set_list(batch->hashes, hashes);
	return hashes;
}

void
bk_note_written(Oid table)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	written_tables = list_append_unique_oid(written_tables, table);
	MemoryContextSwitchTo(caller);
}

bool
bk_has_written(Oid table)
{
	return list_member_oid(written_tables, table);
}

/* Loose rows are right whatever shape the table has or will be given, by a restore or by a rebuild.
 */
static void
write_hashes(BkFilterTable *table, const Batch *batch, const uint64 *hashes, Size count)
{
	BkFollower *follower = &bk_filter(batch->table)->follower;
	bool may_rewrite = bk_may_rewrite_rows(follower) && bk_header_read_latest(table) == NULL;

	if (batch->has_own_keys)
		bk_note_own_keys(follower);
	if (may_rewrite && table->shape.key_type != batch->key_type &&
		table->shape.key_type != BK_KEY_NONE)
	{
		bk_set_aside(
			follower,
			(BkProblem){.text = "Its header names another type of key than it was given."});
		return;
	}
	if (may_rewrite && table->shape.key_type == BK_KEY_NONE)
		may_rewrite = bk_header_prepare_for_keys(table, batch->key_type) == NULL;

	BkTableWriter *writer = bk_writer_begin(table);

	(may_rewrite ? bk_writer_add_hashes : bk_writer_add_loose)(writer, hashes, count);
	bk_writer_end(writer);
	bk_note_written(batch->table);
}

static void
write_batch(Batch *batch)
{
	Size count = batch->hashes->members;
	BkFilterTable table;

	if (count == 0 || !bk_filter_table_try_open(&table, batch->table, RowExclusiveLock))
		return;

	uint64 *hashes = list_batch(batch);

	/* Constraints and indexes on the filter table can run any code, and even add more keys. */
	bk_hash_set_reset(batch->hashes);
	bk_sort_uint64(hashes, count);
	write_hashes(&table, batch, hashes, count);
	bk_filter_table_close(&table);
	batch->has_own_keys &= batch->hashes->members > 0;
	pfree(hashes);
}

void
bk_deferred_write(Oid table)
{
	Batch *batch = find_batch(table, GetCurrentTransactionNestLevel());

	if (batch != NULL)
		write_batch(batch);
}

bool
bk_has_deferred_own_keys(Oid table)
{
	dlist_iter each;

	dlist_foreach (each, &batches)
		if (batch_of(each.cur)->table == table && batch_of(each.cur)->has_own_keys)
			return true;
	return false;
}

static void
write_all_batches(void)
{
	dlist_iter each;

	bk_write_captured_rows();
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
		written_tables = NIL;
		is_committing = false;
	}
}

static void
drop_batch(Batch *batch)
{
	dlist_delete(&batch->link);
	bk_hash_set_destroy(batch->hashes);
	pfree(batch);
}

static void
hand_to_parent(Batch *batch)
{
	Batch *parent = find_batch(batch->table, batch->depth - 1);

	if (parent == NULL)
	{
		batch->depth--;
		return;
	}

	uint64 *hashes = list_batch(batch);

	bk_hash_set_add_all(parent->hashes, hashes, batch->hashes->members);
	parent->has_own_keys |= batch->has_own_keys;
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
		Batch *batch = batch_of(each.cur);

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

void
bk_deferred_init(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}

static Batch *
open_batch(Oid id, BkKeyType key_type, bool are_own)
{
	int depth = GetCurrentTransactionNestLevel();
	Batch *batch = find_batch(id, depth);
	BkFilterTable table;

	if (are_own && (batch == NULL || batch->key_type != key_type))
	{
		bk_filter_table_open(&table, id, RowExclusiveLock, ACL_NO_RIGHTS);
		(void) bk_header_prepare_for_keys(&table, key_type);
		bk_filter_table_close(&table);
	}
	if (batch == NULL)
	{
		batch = MemoryContextAlloc(TopTransactionContext, sizeof(Batch));
		*batch = (Batch){.table = id,
						 .depth = depth,
						 .key_type = key_type,
						 .hashes = bk_hash_set_create(TopTransactionContext, FIRST_SET_SIZE, NULL)};
		dlist_push_head(&batches, &batch->link);
	}
	return batch;
}

void
bk_deferred_add(Oid table, BkKeyType key_type, bool are_own, const uint64 *hashes, Size count)
{
	Size limit = (Size) maintenance_work_mem * 1024 / BYTES_PER_KEY;
	Batch *batch = count > 0 ? open_batch(table, key_type, are_own) : NULL;
	bool found;

	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		bk_hash_set_insert(batch->hashes, hashes[i], &found);
		batch->has_own_keys |= are_own;
		if (batch->hashes->members >= limit || (is_committing && i == count - 1))
			write_batch(batch);
	}
}

static void
preview_rows(Relation table, const BkBatch *rows, void **kept, MemoryContext memory, void *filter)
{
	uint64 hashes[BK_BATCH_ROWS];
	ListCell *item;

	if (*kept == NULL)
		*kept = bk_hash_set_create(memory, FIRST_SET_SIZE, NULL);
	foreach (item, bk_sources_in_leaf(((BkFilter *) filter)->key_sources, RelationGetRelid(table)))
		bk_hash_set_add_all(*kept, hashes, bk_hash_rows(lfirst(item), rows, NULL, hashes));
}

static List *
unwritten_sets(BkFilter *filter)
{
	List *sets = bk_preview_captured_rows(&filter->follower, preview_rows);
	dlist_iter each;

	dlist_foreach (each, &batches)
		if (batch_of(each.cur)->table == filter->follower.relation)
			sets = lappend(sets, batch_of(each.cur)->hashes);
	return sets;
}

void
bk_probe_unwritten(BkFilter *filter, const uint64 *hashes, Size count, bool *found)
{
	ListCell *set;

	foreach (set, unwritten_sets(filter))
		for (Size i = 0; i < count; i++)
		{
			CHECK_FOR_INTERRUPTS();
			found[i] |= bk_hash_set_lookup(lfirst(set), hashes[i]) != NULL;
		}
}

uint64 *
bk_list_unwritten(BkFilter *filter, Size *count)
{
	uint64 *hashes = palloc(sizeof(uint64));
	ListCell *set;

	*count = 0;
	foreach (set, unwritten_sets(filter))
	{
		hashes =
			repalloc_huge(hashes, (*count + ((BkHashSet *) lfirst(set))->members) * sizeof(uint64));
		bk_hash_set_list(lfirst(set), hashes + *count);
		*count += ((BkHashSet *) lfirst(set))->members;
	}
	*count = bk_sort_unique_uint64(hashes, *count);
	return hashes;
}
