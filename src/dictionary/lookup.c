/*
 * Looking keys up.
 *
 * A unique index would make the second writer of a new key wait until the first has ended. Instead
 * the second makes the first one's row permanent, and takes its number. A number never changes, so
 * no snapshot is harmed by seeing it early.
 */
#include "prelude.h"

#include "access/xact.h"
#include "catalog/catalog.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"

#include "compat/heap.h"
#include "compat/index_scan.h"
#include "dictionary/deletion.h"
#include "dictionary/numbers.h"
#include "scan/read/heap.h"

/* Reading this many rows of a dictionary in order costs as much as one descent of its index. */
#define ROWS_PER_LOOKUP 25
#define ROWS_PER_PAGE 150

typedef struct Search
{
	const BkDictionary *dictionary;
	Relation index;
	IndexScanDesc scan;
	TupleTableSlot *row;
	SnapshotData dirty;
	bool has_vetoed;
} Search;

/* A NULL snapshot stands for a dirty one. */
static void
begin_search(Search *search, const BkDictionary *dictionary, Snapshot snapshot)
{
	*search = (Search){dictionary, index_open(dictionary->key_index, AccessShareLock),
					   .row = table_slot_create(dictionary->table, NULL)};
	InitDirtySnapshot(search->dirty);
	search->scan = bk_index_beginscan(dictionary->table, search->index,
									  snapshot != NULL ? snapshot : &search->dirty, 1);
}

static void
end_search(Search *search)
{
	ExecDropSingleTupleTableSlot(search->row);
	index_endscan(search->scan);
	index_close(search->index, NoLock);
}

static void
seek(Search *search, Datum key)
{
	ScanKeyData condition = search->dictionary->key_condition;

	CHECK_FOR_INTERRUPTS();
	condition.sk_argument = key;
	condition.sk_func.fn_mcxt = CurrentMemoryContext;
	index_rescan(search->scan, &condition, 1, NULL, 0);
}

static int32
next_number(Search *search)
{
	if (!index_getnext_slot(search->scan, ForwardScanDirection, search->row))
		return 0;
	return DatumGetInt32(slot_getattr(search->row, search->dictionary->id_column, &(bool){false}));
}

/* Its inserter may still roll back, and then a subscriber would never get the row. */
static bool
adopt(Search *search)
{
	Relation table = search->dictionary->table;

	if (!bk_freeze_uncommitted_row(table, &search->row->tts_tid))
		return false;
	if (RelationIsLogicallyLogged(table) && !search->dictionary->is_unpublished &&
		bk_publishes_inserts(table))
		bk_announce_row(table, ExecCopySlotHeapTuple(search->row));
	return true;
}

static int32
claim(Search *search, Datum key)
{
	const SnapshotData *dirty = &search->dirty;

	for (;;)
	{
		seek(search, key);

		int32 number = next_number(search);

		if (number == 0)
			return 0;
		if (dirty->speculativeToken != 0)
			SpeculativeInsertionWait(dirty->xmin, dirty->speculativeToken);
		else if (TransactionIdIsValid(dirty->xmin))
		{
			TransactionId inserter = dirty->xmin;

			if (adopt(search))
				return number;

			/* Unless another writer has just adopted it, the row is one that cannot be. */
			seek(search, key);
			if (next_number(search) != 0 && dirty->xmin == inserter && dirty->speculativeToken == 0)
				XactLockTableWait(inserter, search->dictionary->table, NULL, XLTW_None);
		}
		else if (TransactionIdIsValid(dirty->xmax) && !search->has_vetoed)
		{
			bk_veto_deletion(search->dictionary->id);
			search->has_vetoed = true;
		}
		else
			return number;
	}
}

typedef struct Pass
{
	const BkDictionary *dictionary;
	const BkKeyTable *keys;
	int32 *numbers;
	bool *is_unsettled; /* under a dirty snapshot: another transaction may be changing its row */
	MemoryContext scratch;
} Pass;

static inline bool
is_settled(HeapTupleHeader row)
{
	return (row->t_infomask & HEAP_XMAX_INVALID) &&
		   ((row->t_infomask & HEAP_XMIN_COMMITTED) ||
			TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(row)));
}

static bool
match_page(const BkBatch *rows, pg_attribute_unused() BlockNumber page,
		   pg_attribute_unused() const OffsetNumber *places, void *argument)
{
	const Pass *pass = argument;
	MemoryContext caller = MemoryContextSwitchTo(pass->scratch);
	BkVector keys = bk_batch_column(rows, pass->dictionary->key_column);
	BkVector ids = bk_batch_column(rows, pass->dictionary->id_column);
	uint32 found[MaxHeapTuplesPerPage];

	bk_key_table_find((BkKeyTable *) pass->keys, &keys, rows->count, found);
	for (int i = 0; i < rows->count; i++)
	{
		if (found[i] == BK_KEY_ABSENT)
			continue;
		if (pass->is_unsettled != NULL && !is_settled(rows->tuples[i]))
			pass->is_unsettled[found[i]] = true;
		else
			pass->numbers[found[i]] =
				bk_older_number(pass->numbers[found[i]], (int32) ids.values[i]);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(pass->scratch);
	return true;
}

bool
bk_reading_all_pays(const BkDictionary *dictionary, uint64 searches)
{
	return searches >= ROWS_PER_PAGE &&
		   searches * ROWS_PER_LOOKUP >=
			   (uint64) RelationGetNumberOfBlocks(dictionary->table) * ROWS_PER_PAGE;
}

/* Returns false, having found nothing, if the index is quicker. */
static bool
match_all_rows(Pass pass, Snapshot snapshot)
{
	uint64 count = bk_key_table_count(pass.keys);

	memset(pass.numbers, 0, count * sizeof(int32));
	if (!bk_reading_all_pays(pass.dictionary, count))
		return false;
	pass.scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit dictionary", ALLOCSET_DEFAULT_SIZES);
	bk_visit_heap(pass.dictionary->table, snapshot, match_page, &pass);
	MemoryContextDelete(pass.scratch);
	return true;
}

void
bk_find_numbers(const BkDictionary *dictionary, const BkKeyTable *keys, Snapshot snapshot,
				int32 *numbers)
{
	bool has_read_all = match_all_rows((Pass){dictionary, keys, .numbers = numbers}, snapshot);
	BkKeyList rest = bk_keys_without_number(dictionary, keys, numbers);
	Search search;

	if (has_read_all)
		PredicateLockRelation(dictionary->table, snapshot);
	begin_search(&search, dictionary, snapshot);
	for (uint32 at = 0; at < rest.count; at++)
	{
		uint32 i = (uint32) rest.items[at];
		Datum key = bk_key_table_value(keys, i, 0).value;

		if (!has_read_all)
			seek(&search, key);
		for (int32 number; !has_read_all && (number = next_number(&search)) != 0;)
			numbers[i] = bk_older_number(numbers[i], number);
		if (numbers[i] == 0 && snapshot == SnapshotSelf)
			numbers[i] = bk_deleted_number(dictionary->id, key);
	}
	end_search(&search);
	pfree(rest.items);
}

/* A scan under the snapshot itself would take predicate locks, and so make writers fail. */
bool
bk_sees_freed_numbers(const BkDictionary *dictionary, const BkKeyTable *keys, Snapshot snapshot,
					  const int32 *numbers)
{
	bool sees = false;
	Search search;

	begin_search(&search, dictionary, SnapshotAny);
	for (uint32 i = 0; i < bk_key_table_count(keys) && !sees; i++)
	{
		if (numbers[i] == 0)
			continue;
		seek(&search, bk_key_table_value(keys, i, 0).value);
		for (int32 number; !sees && (number = next_number(&search)) != 0;)
			sees = number != numbers[i] &&
				   table_tuple_satisfies_snapshot(dictionary->table, search.row, snapshot);
	}
	end_search(&search);
	return sees;
}

/*
 * A key that a dirty pass over all rows does not meet needs no search. If a rival adds it later,
 * the insertion finds that out, as it must after a search too.
 */
uint32
bk_claim_numbers(const BkDictionary *dictionary, const BkKeyTable *keys, int32 *numbers,
				 bool *has_vetoed)
{
	bool *is_unsettled = palloc0(bk_key_table_count(keys));
	uint32 unknown = 0;
	Search search;

	bk_declare_use(dictionary->id);
	begin_search(&search, dictionary, NULL);

	bool has_read_all = match_all_rows(
		(Pass){dictionary, keys, numbers, .is_unsettled = is_unsettled}, &search.dirty);
	BkKeyList rest = bk_keys_without_number(dictionary, keys, numbers);

	for (uint32 at = 0; at < rest.count; at++)
	{
		uint32 i = (uint32) rest.items[at];

		if (!has_read_all || is_unsettled[i])
			numbers[i] = claim(&search, bk_key_table_value(keys, i, 0).value);
		unknown += numbers[i] == 0;
	}
	end_search(&search);
	pfree(rest.items);
	pfree(is_unsettled);
	*has_vetoed = search.has_vetoed;
	return unknown;
}

int32
bk_claim_number(const BkDictionary *dictionary, Datum key)
{
	Search search;

	begin_search(&search, dictionary, NULL);

	int32 number = claim(&search, key);

	end_search(&search);
	return number;
}
