/*
 * A scan remembers the numbers that it has found, and asks the index only for other keys. Once that
 * has cost as much as reading the whole dictionary would, it reads the whole dictionary.
 *
 * What it remembers stays true. rb_find_id has one snapshot, and rb_id has declared its use of the
 * dictionary, after which no deletion commits before it does.
 */
#include "prelude.h"

#include "executor/nodeHash.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"

#include "dictionary/batch.h"
#include "dictionary/functions.h"
#include "scan/read/heap.h"

struct BkKnownKeys
{
	Oid dictionary;
	BkKeyType key_type;
	bool assigns;
	BkNumberSource source;

	MemoryContext memory;
	BkKeyTable *keys;
	int32 *numbers; /* for each of those; 0 if it has none */
	uint32 capacity;

	uint64 searches;
	bool has_read;
	bool is_complete; /* any other key has no number */
};

static BkKeyTable *
empty_table(BkKeyType key_type)
{
	return bk_key_table_create(bk_key_equality(bk_dictionary_sql_type(key_type)), 1);
}

BkKnownKeys *
bk_known_keys_create(Oid dictionary, BkKeyType key_type, bool assigns, BkNumberSource source)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit known keys", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	BkKnownKeys *known = palloc(sizeof(BkKnownKeys));

	*known = (BkKnownKeys){dictionary,
						   key_type,
						   assigns,
						   source,
						   memory,
						   empty_table(key_type),
						   palloc(BK_BATCH_ROWS * sizeof(int32)),
						   .capacity = BK_BATCH_ROWS};
	MemoryContextSwitchTo(caller);
	return known;
}

/* A join can spill and this cannot, so it may take the memory of an index build. */
static bool
is_full(const BkKnownKeys *known)
{
	return MemoryContextMemAllocated(known->memory, false) >
		   Max(get_hash_memory_limit(), (Size) maintenance_work_mem * 1024);
}

static void
remember(BkKnownKeys *known, BkVector keys, const int32 *numbers, int count)
{
	uint32 places[BK_BATCH_ROWS];
	uint32 before = bk_key_table_count(known->keys);

	if (before + count > known->capacity)
	{
		known->capacity *= 2;
		known->numbers = repalloc_huge(known->numbers, known->capacity * sizeof(int32));
	}
	memset(known->numbers + before, 0, count * sizeof(int32));
	bk_key_table_add(known->keys, &keys, count, places);
	for (int i = 0; i < count; i++)
		known->numbers[places[i]] = bk_older_number(known->numbers[places[i]], numbers[i]);
}

typedef struct Reading
{
	BkKnownKeys *known;
	BkDictionary dictionary;
	MemoryContext scratch;
} Reading;

/* rb_id leaves a row that may be being deleted to the index, where it vetoes that. */
static bool
remember_page(const BkBatch *page, pg_attribute_unused() BlockNumber number,
			  pg_attribute_unused() const OffsetNumber *places, void *argument)
{
	const Reading *reading = argument;
	BkKnownKeys *known = reading->known;
	MemoryContext caller = MemoryContextSwitchTo(reading->scratch);
	BkVector ids = bk_batch_column(page, reading->dictionary.id_column);
	int32 numbers[MaxHeapTuplesPerPage];

	for (int i = 0; i < page->count; i++)
		numbers[i] = !known->assigns || (page->tuples[i]->t_infomask & HEAP_XMAX_INVALID)
						 ? DatumGetInt32(ids.values[i])
						 : 0;
	remember(known, bk_batch_column(page, reading->dictionary.key_column), numbers, page->count);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(reading->scratch);
	known->is_complete &= !is_full(known);
	return !is_full(known);
}

static void
read_all_if_it_pays(BkKnownKeys *known)
{
	Snapshot snapshot = known->assigns ? SnapshotSelf : GetActiveSnapshot();
	Reading reading = {.known = known};

	bk_dictionary_open(&reading.dictionary, known->dictionary, AccessShareLock);
	known->has_read = bk_reading_all_pays(&reading.dictionary, known->searches);
	if (known->has_read)
	{
		known->is_complete = !known->assigns;
		reading.scratch = AllocSetContextCreate(CurrentMemoryContext, "bitkit dictionary",
												ALLOCSET_DEFAULT_SIZES);
		PredicateLockRelation(reading.dictionary.table, snapshot);
		bk_visit_heap(reading.dictionary.table, snapshot, remember_page, &reading);
		MemoryContextDelete(reading.scratch);
	}
	bk_dictionary_close(&reading.dictionary);
}

static void
search(BkKnownKeys *known, BkVector keys, int count, int32 *numbers)
{
	BkKeyTable *distinct = empty_table(known->key_type);
	uint32 places[BK_BATCH_ROWS];
	int32 found[BK_BATCH_ROWS];

	bk_key_table_add(distinct, &keys, count, places);
	known->source(known->dictionary, known->key_type, distinct, found);
	for (int i = 0; i < count; i++)
		numbers[i] = found[places[i]];
	if (is_full(known))
		return;
	remember(known, keys, numbers, count);
	known->searches += bk_key_table_count(distinct);
	if (!known->has_read)
		read_all_if_it_pays(known);
}

void
bk_known_keys_find(void *state, BkVector keys, int count, int32 *numbers)
{
	BkKnownKeys *known = state;
	uint32 places[BK_BATCH_ROWS];
	Datum missed[BK_BATCH_ROWS];
	int rows[BK_BATCH_ROWS];
	int32 found[BK_BATCH_ROWS];
	int missed_count = 0;

	bk_key_table_find(known->keys, &keys, count, places);
	for (int i = 0; i < count; i++)
		numbers[i] = places[i] != BK_KEY_ABSENT ? known->numbers[places[i]] : 0;
	for (int i = 0; i < count && !known->is_complete; i++)
		if (numbers[i] == 0 && !bk_vector_is_null(keys, i) &&
			(known->assigns || places[i] == BK_KEY_ABSENT))
		{
			missed[missed_count] = keys.values[i];
			rows[missed_count++] = i;
		}
	if (missed_count == 0)
		return;
	search(known, (BkVector){missed, NULL}, missed_count, found);
	for (int i = 0; i < missed_count; i++)
		numbers[rows[i]] = found[i];
}
