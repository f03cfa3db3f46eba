/*
 * The keys that this transaction has added to filter tables, and has yet to write.
 *
 * They are written as it commits, or earlier if they outgrow maintenance_work_mem. Collecting them
 * lets one rewrite of a part's bits serve all the keys that fall in it.
 */
#include "prelude.h"

#include "access/xact.h"
#include "lib/ilist.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "bloom/hash_set.h"
#include "common/sort.h"
#include "maintain/filter_table/deferred.h"
#include "maintain/filter_table/header.h"
#include "maintain/filter_table/writer.h"
#include "maintain/role.h"

#define FIRST_SET_SIZE 4

/* A key's share of a set that has just doubled, and of the two copies that sorting takes. */
#define BYTES_PER_KEY 40

/* The keys that one user, in one subtransaction, added to one table. */
struct BkDeferredKeys
{
	dlist_node link;
	Oid table;
	int depth;
	BkKeyType key_type;
	Oid user;
	AclMode checked_rights;
	BkHashSet *hashes;
};

/* Deepest first, in TopTransactionContext. */
static dlist_head batches = DLIST_STATIC_INIT(batches);

/* Set once the batches are written: another module's commit hook may still insert rows. */
static bool is_committing;

static BkDeferredKeys *
batch_of(dlist_node *link)
{
	return dlist_container(BkDeferredKeys, link, link);
}

static BkDeferredKeys *
find_batch(Oid table, Oid user, int depth)
{
	dlist_iter each;

	dlist_foreach (each, &batches)
	{
		BkDeferredKeys *batch = batch_of(each.cur);

		if (batch->depth < depth)
			break;
		if (batch->depth == depth && batch->table == table && batch->user == user)
			return batch;
	}
	return NULL;
}

/* Not in the current context: a subtransaction's is kept to the end once it has been used. */
static uint64 *
list_batch(BkDeferredKeys *batch)
{
	uint64 *hashes =
		MemoryContextAllocHuge(TopTransactionContext, batch->hashes->members * sizeof(uint64));

	bk_hash_set_list(batch->hashes, hashes);
	return hashes;
}

static void
write_hashes(Oid id, BkKeyType key_type, const uint64 *hashes, Size count)
{
	BkFilterTable table;

	/* Rights were checked as each key came. */
	bk_filter_table_open_to_add(&table, id, ACL_NO_RIGHTS);

	/*
	 * Loose rows are right whatever shape the table has or will be given. They serve while a
	 * restore has yet to bring the header, and while this transaction still probes an older shape.
	 */
	bool may_set_bits = bk_header_prepare_for_keys(&table, key_type) == NULL &&
						(is_committing || bk_header_matches_snapshot(&table));
	BkTableWriter *writer = bk_writer_begin(&table);

	if (may_set_bits)
		bk_writer_add_hashes(writer, hashes, count);
	else
		bk_writer_add_loose(writer, hashes, count);
	bk_writer_end(writer);
	bk_filter_table_close(&table);
}

static void
write_batch(BkDeferredKeys *batch)
{
	Size count = batch->hashes->members;

	if (count == 0 || !SearchSysCacheExists1(RELOID, ObjectIdGetDatum(batch->table)))
		return;

	uint64 *hashes = list_batch(batch);

	/* Constraints and indexes on the filter table can run any code, and even add more keys. */
	bk_hash_set_reset(batch->hashes);
	bk_sort_uint64(hashes, count);

	BkRoleSwitch role = bk_enter_role(batch->user);

	write_hashes(batch->table, batch->key_type, hashes, count);
	bk_leave_role(role);
	pfree(hashes);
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
drop_batch(BkDeferredKeys *batch)
{
	dlist_delete(&batch->link);
	bk_hash_set_destroy(batch->hashes);
	pfree(batch);
}

static void
hand_to_parent(BkDeferredKeys *batch)
{
	BkDeferredKeys *parent = find_batch(batch->table, batch->user, batch->depth - 1);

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
		BkDeferredKeys *batch = batch_of(each.cur);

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

static BkDeferredKeys *
new_batch(Oid table, int depth)
{
	static bool has_callbacks;

	if (!has_callbacks)
	{
		RegisterXactCallback(on_transaction_event, NULL);
		RegisterSubXactCallback(on_subtransaction_event, NULL);
		has_callbacks = true;
	}

	BkDeferredKeys *batch = MemoryContextAlloc(TopTransactionContext, sizeof(BkDeferredKeys));

	*batch =
		(BkDeferredKeys){.table = table,
						 .depth = depth,
						 .user = GetUserId(),
						 .hashes = bk_hash_set_create(TopTransactionContext, FIRST_SET_SIZE, NULL)};
	dlist_push_head(&batches, &batch->link);
	return batch;
}

BkDeferredKeys *
bk_deferred_open(Oid id, BkKeyType key_type, AclMode rights)
{
	int depth = GetCurrentTransactionNestLevel();
	BkDeferredKeys *batch = find_batch(id, GetUserId(), depth);
	BkFilterTable table;

	if (batch != NULL && batch->key_type == key_type && (rights & ~batch->checked_rights) == 0 &&
		!XactReadOnly)
		return batch;

	/* The lock stays, and so makes a rebuild wait for the rows that these keys belong to. */
	bk_filter_table_check_writable(id);
	bk_filter_table_open_to_add(&table, id, rights);

	/* A missing or damaged header is for probes to report. It must not fail the user's insert. */
	(void) bk_header_prepare_for_keys(&table, key_type);
	bk_filter_table_close(&table);

	if (batch == NULL)
		batch = new_batch(id, depth);
	batch->key_type = key_type;
	batch->checked_rights |= rights;
	return batch;
}

void
bk_deferred_add(BkDeferredKeys *batch, const uint64 *hashes, Size count)
{
	Size limit = (Size) maintenance_work_mem * 1024 / BYTES_PER_KEY;
	bool found;

	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		bk_hash_set_insert(batch->hashes, hashes[i], &found);
		if (batch->hashes->members >= limit)
			write_batch(batch);
	}
	if (is_committing)
		write_batch(batch);
}

void
bk_deferred_probe(Oid table, const uint64 *hashes, Size count, bool *found)
{
	dlist_iter each;

	dlist_foreach (each, &batches)
	{
		BkDeferredKeys *batch = batch_of(each.cur);

		for (Size i = 0; batch->table == table && i < count; i++)
		{
			CHECK_FOR_INTERRUPTS();
			found[i] |= bk_hash_set_lookup(batch->hashes, hashes[i]) != NULL;
		}
	}
}

uint64 *
bk_deferred_list(Oid table, Size *count)
{
	uint64 *hashes = palloc(sizeof(uint64));
	dlist_iter each;

	*count = 0;
	dlist_foreach (each, &batches)
	{
		BkDeferredKeys *batch = batch_of(each.cur);

		if (batch->table != table)
			continue;
		hashes = repalloc_huge(hashes, (*count + batch->hashes->members) * sizeof(uint64));
		bk_hash_set_list(batch->hashes, hashes + *count);
		*count += batch->hashes->members;
	}
	bk_sort_uint64(hashes, *count);
	return hashes;
}
