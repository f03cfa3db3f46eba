/* Keys wait until they fill their share of memory, since many are looked up faster than few. */
#include "prelude.h"

#include "access/table.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat/index_scan.h"
#include "dictionary/numbers.h"
#include "rollup/answer/numbering.h"

/* The rows of one call. */
typedef struct Waiting
{
	struct Waiting *next;
	int count;
	uint32 *keys;
	BkAccumulator *sets[FLEXIBLE_ARRAY_MEMBER];
} Waiting;

struct BkNumbering
{
	Oid dictionary;
	Snapshot snapshot;
	MemoryContext memory;
	BkKeyTable *keys; /* NULL while none waits */
	Waiting *waiting;
	bool knows_all;
};

BkNumbering *
bk_numbering_create(Oid dictionary, Snapshot snapshot)
{
	BkNumbering *numbering = palloc(sizeof(BkNumbering));

	*numbering =
		(BkNumbering){dictionary, snapshot,
					  AllocSetContextCreate(CurrentMemoryContext, "bitkit waiting keys",
											ALLOCSET_DEFAULT_INITSIZE, ALLOCSET_DEFAULT_INITSIZE,
											ALLOCSET_DEFAULT_MAXSIZE / 16),
					  .knows_all = true};
	return numbering;
}

Oid
bk_numbering_dictionary(const BkNumbering *numbering)
{
	return numbering->dictionary;
}

static void
start_waiting(BkNumbering *numbering)
{
	MemoryContext caller = MemoryContextSwitchTo(numbering->memory);
	BkDictionary dictionary;

	bk_dictionary_open(&dictionary, numbering->dictionary, AccessShareLock);
	numbering->keys = bk_key_table_create(bk_key_equality(dictionary.key_type), 1);
	bk_dictionary_close(&dictionary);
	MemoryContextSwitchTo(caller);
}

void
bk_numbering_add(BkNumbering *numbering, BkVector keys, BkAccumulator *const *sets, int count)
{
	Size pointers = count * sizeof(BkAccumulator *);
	Waiting *rows =
		MemoryContextAlloc(numbering->memory, sizeof(Waiting) + pointers + count * sizeof(uint32));

	if (numbering->keys == NULL)
		start_waiting(numbering);
	rows->next = numbering->waiting;
	rows->count = count;
	rows->keys = (uint32 *) (rows->sets + count);
	numbering->waiting = rows;
	memcpy(rows->sets, sets, pointers);
	bk_key_table_add(numbering->keys, &keys, count, rows->keys);
	if (MemoryContextMemAllocated(numbering->memory, true) > get_hash_memory_limit() / 3 * 2)
		(void) bk_numbering_finish(numbering);
}

bool
bk_numbering_finish(BkNumbering *numbering)
{
	if (numbering->keys == NULL)
		return numbering->knows_all;

	MemoryContext caller = MemoryContextSwitchTo(numbering->memory);
	int32 *numbers =
		palloc_extended(bk_key_table_count(numbering->keys) * sizeof(int32), MCXT_ALLOC_HUGE);
	BkDictionary dictionary;

	bk_dictionary_open(&dictionary, numbering->dictionary, AccessShareLock);
	bk_find_numbers(&dictionary, numbering->keys, numbering->snapshot, numbers);
	bk_dictionary_close(&dictionary);
	for (const Waiting *rows = numbering->waiting; rows != NULL; rows = rows->next)
	{
		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < rows->count; i++)
			if (rows->sets[i] != NULL && numbers[rows->keys[i]] != 0)
				bk_accumulator_add_member(rows->sets[i], (uint32) numbers[rows->keys[i]]);
			else
				numbering->knows_all &= rows->sets[i] == NULL;
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(numbering->memory);
	numbering->keys = NULL;
	numbering->waiting = NULL;
	return numbering->knows_all;
}

struct BkKeyFinder
{
	BkDictionary dictionary;
	Relation index;
	IndexScanDesc scan;
	TupleTableSlot *row;
	ScanKeyData condition;
};

static Relation
open_id_index(const BkDictionary *dictionary)
{
	for (int i = 0; i < dictionary->index_count; i++)
	{
		Relation index = index_open(dictionary->indexes[i], AccessShareLock);

		if (index->rd_index->indisvalid &&
			index->rd_index->indkey.values[0] == dictionary->id_column)
			return index;
		index_close(index, NoLock);
	}
	return NULL;
}

BkKeyFinder *
bk_key_finder_create(Oid dictionary, Snapshot snapshot)
{
	BkKeyFinder *finder = palloc(sizeof(BkKeyFinder));

	bk_dictionary_open(&finder->dictionary, dictionary, AccessShareLock);
	if ((finder->index = open_id_index(&finder->dictionary)) == NULL)
	{
		bk_dictionary_close(&finder->dictionary);
		return NULL;
	}
	finder->scan = bk_index_beginscan(finder->dictionary.table, finder->index, snapshot, 1);
	finder->row = table_slot_create(finder->dictionary.table, NULL);
	ScanKeyInit(&finder->condition, 1, BTEqualStrategyNumber, F_INT4EQ, 0);
	return finder;
}

void
bk_key_finder_end(BkKeyFinder *finder)
{
	ExecDropSingleTupleTableSlot(finder->row);
	index_endscan(finder->scan);
	index_close(finder->index, NoLock);
	bk_dictionary_close(&finder->dictionary);
}

Datum
bk_key_of_number(BkKeyFinder *finder, int32 number)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(finder));

	finder->condition.sk_argument = Int32GetDatum(number);
	index_rescan(finder->scan, &finder->condition, 1, NULL, 0);
	if (!index_getnext_slot(finder->scan, ForwardScanDirection, finder->row))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("dictionary \"%s\" has no key for a number that a rollup holds",
					   get_rel_name(finder->dictionary.id)),
				errhint("Mend the rollup with CALL bitkit_rollup_refresh()."));
	MemoryContextSwitchTo(caller);
	return slot_getattr(finder->row, finder->dictionary.key_column, &(bool){false});
}
