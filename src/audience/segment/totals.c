/*
 * A day has few of all the people, so adding days as slices spends its time on aligning their ids,
 * and on writing sums that are read once. Such indexes are held instead, and added up a chunk at a
 * time in an array that has a number for each id. All others go to an ordinary accumulator.
 */
#include "prelude.h"

#include "nodes/pg_list.h"
#include "port/pg_bitutils.h"

#include "audience/segment/totals.h"
#include "bsi/core/accumulator.h"
#include "bsi/core/slices.h"
#include "bsi/sql/datum.h"
#include "common/vector.h"

/* The mean number of ids in a block, between which the array is quicker. */
#define FEWEST_IDS 16
#define MOST_IDS (BK_CHUNK_SPAN / 2)

#define IDS_WORTH_A_FULL_SWEEP (BK_CHUNK_SPAN / 4)

typedef struct Bounds
{
	int64 least;
	int64 greatest;
} Bounds;

typedef struct HeldBlock
{
	uint64 key;
	const BkBsi *index;
	uint32 number;
} HeldBlock;

struct BkTotals
{
	BkBsiAccumulator rest;
	MemoryContext held_memory;
	List *held; /* BkBsis */
	Size held_bytes;
};

/* Static, since faulting in fresh pages would take as long as the work. */
static struct
{
	int64 totals[BK_CHUNK_SPAN];
	bool has_leftovers; /* after an error; otherwise the totals are zeros between uses */
	int64 values[BK_CHUNK_SPAN];
	uint16 lows[BK_CHUNK_SPAN];
} chunk;

BkTotals *
bk_totals_create(BkWidth width)
{
	BkTotals *totals = palloc0(sizeof(BkTotals));

	bk_bsi_accumulator_init(&totals->rest, BK_BSI_PLUS, width, CurrentMemoryContext);
	totals->held_memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit segment totals", 0,
							  (Size) ALLOCSET_SMALL_INITSIZE, (Size) ALLOCSET_DEFAULT_MAXSIZE);
	return totals;
}

static void
release_held(BkTotals *totals)
{
	ListCell *item;

	foreach (item, totals->held)
		bk_bsi_accumulator_add(&totals->rest, lfirst(item));
	totals->held = NIL;
	totals->held_bytes = 0;
	MemoryContextReset(totals->held_memory);
}

static bool
suits_array(const BkBsi *index)
{
	return index->count >= (uint64) FEWEST_IDS * index->blocks &&
		   index->count <= (uint64) MOST_IDS * index->blocks;
}

void
bk_totals_add(BkTotals *totals, Datum index)
{
	BkBsi given = bk_bsi_read(index);

	if (given.width != totals->rest.width || !suits_array(&given))
	{
		if (given.width != totals->rest.width)
			given = bk_bsi_cast(&given, totals->rest.width);
		bk_bsi_accumulator_add(&totals->rest, &given);
		return;
	}
	if (totals->held_bytes > (Size) work_mem * 1024)
		release_held(totals);

	MemoryContext caller = MemoryContextSwitchTo(totals->held_memory);
	BkBsi *held = palloc(sizeof(BkBsi));

	/* Reading a stored value again pins it here. */
	*held = VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(index)) ? bk_bsi_read(index)
															  : bk_bsi_copy(&given);
	totals->held = lappend(totals->held, held);
	totals->held_bytes += held->size;
	MemoryContextSwitchTo(caller);
}

/* Leaves the low halves of its ids in `chunk.lows`. */
static BkBsiBlock
open_block(const HeldBlock *held)
{
	BkBsiBlock block = bk_bsi_block(held->index, held->number);

	bk_chunk_to_array(&block.ids, chunk.lows);
	return block;
}

/* Returns how many ids it has. */
static uint32
add_block(const HeldBlock *held)
{
	BkBsiBlock block = open_block(held);
	BkBsiSlices slices;

	bk_bsi_unpack(&slices, BK_AREA_LEFT, &block);
	bk_bsi_gather_numbers(&slices, chunk.values);
	for (uint32 i = 0; i < block.ids.count; i++)
		chunk.totals[chunk.lows[i]] += chunk.values[i];
	return block.ids.count;
}

/* An id with no row has the total 0, and so needs no mark to keep it out. */
static inline uint64
is_unlike_zero(int64 total, Bounds bounds)
{
	return (uint64) (((total >= bounds.least) & (total <= bounds.greatest)) ^
					 ((0 >= bounds.least) & (0 <= bounds.greatest)));
}

static pg_attribute_always_inline void
sweep_all_ids(uint64_t *words, Bounds bounds)
{
	for (Size word = 0; word < BK_BITSET_WORDS; word++)
	{
		int64 *totals = chunk.totals + word * 64;
		uint64 members = 0;

		for (uint64 bit = 0; bit < 64; bit++)
			members |= is_unlike_zero(totals[bit], bounds) << bit;
		words[word] = members;
	}
	memset(chunk.totals, 0, sizeof(chunk.totals));
}

static BK_AVX512 void
sweep_with_avx512(uint64_t *words, Bounds bounds)
{
	sweep_all_ids(words, bounds);
}

static BK_AVX2 void
sweep_with_avx2(uint64_t *words, Bounds bounds)
{
	sweep_all_ids(words, bounds);
}

static void
sweep_ids_of(const HeldBlock *held, uint64_t *words, Bounds bounds)
{
	uint32 count = open_block(held).ids.count;

	for (uint32 i = 0; i < count; i++)
	{
		uint16 low = chunk.lows[i];

		words[low / 64] |= is_unlike_zero(chunk.totals[low], bounds) << low % 64;
		chunk.totals[low] = 0;
	}
}

/* The members among blocks that have one key. It leaves the totals all zeros again. */
static BkChunk
members_of_chunk(const HeldBlock *blocks, Size count, Bounds bounds)
{
	uint64_t *words = memset(bk_alloc_words(), 0, BK_BITSET_BYTES);
	BkChunk found = bk_bitset_chunk(blocks->key, words, 0);
	uint64 ids = 0;

	for (Size i = 0; i < count; i++)
		ids += add_block(&blocks[i]);
	if (ids < IDS_WORTH_A_FULL_SWEEP)
		for (Size i = 0; i < count; i++)
			sweep_ids_of(&blocks[i], words, bounds);
	else if (bk_has_avx512())
		sweep_with_avx512(words, bounds);
	else if (bk_has_avx2())
		sweep_with_avx2(words, bounds);
	else
		sweep_all_ids(words, bounds);
	bk_chunk_recount_bitset(&found);
	return found;
}

static int
compare_blocks(const void *a, const void *b)
{
	uint64 left = ((const HeldBlock *) a)->key;
	uint64 right = ((const HeldBlock *) b)->key;

	CHECK_FOR_INTERRUPTS();
	return (left > right) - (left < right);
}

static BkSet
members_by_array(const List *indexes, Bounds bounds)
{
	Size count = 0;
	BkSet found = {0};
	ListCell *item;

	foreach (item, indexes)
		count += ((BkBsi *) lfirst(item))->blocks;

	HeldBlock *blocks = MemoryContextAllocHuge(CurrentMemoryContext, count * sizeof(HeldBlock));

	count = 0;
	foreach (item, indexes)
		for (uint32 i = 0; i < ((BkBsi *) lfirst(item))->blocks; i++)
			blocks[count++] = (HeldBlock){bk_bsi_entry(lfirst(item), i).key, lfirst(item), i};
	qsort(blocks, count, sizeof(HeldBlock), compare_blocks);
	if (chunk.has_leftovers)
		memset(chunk.totals, 0, sizeof(chunk.totals));
	chunk.has_leftovers = true;
	for (Size first = 0, end = 1; first < count; end++)
		if (end == count || blocks[end].key != blocks[first].key)
		{
			bk_set_append(&found, members_of_chunk(blocks + first, end - first, bounds));
			first = end;
		}
	chunk.has_leftovers = false;
	pfree(blocks);
	return found;
}

/* Whether the held indexes are most of the work, and no sum with the rest can overflow. */
static bool
can_use_array(const List *held, const BkBsi *rest)
{
	int depth = rest->depth;
	uint64 ids = 0;
	ListCell *item;

	foreach (item, held)
	{
		depth = Max(depth, ((BkBsi *) lfirst(item))->depth);
		ids += ((BkBsi *) lfirst(item))->count;
	}
	return list_length(held) > 1 && ids >= rest->count &&
		   ids >= (uint64) FEWEST_IDS * rest->blocks &&
		   depth + (int) pg_ceil_log2_32(list_length(held) + 1) <= BK_BSI_BIGINT_DEPTH;
}

BkSet
bk_totals_unlike_zero(BkTotals *totals, int64 least, int64 greatest)
{
	BkBsi sum = bk_bsi_accumulator_view(&totals->rest);

	if (can_use_array(totals->held, &sum))
		return members_by_array(lappend(list_copy(totals->held), &sum), (Bounds){least, greatest});
	release_held(totals);
	sum = bk_bsi_accumulator_view(&totals->rest);
	if (sum.depth > BK_BSI_BIGINT_DEPTH)
		(void) bk_bsi_result(&sum);
	return bk_bsi_between(&sum, least, greatest, least > 0 || greatest < 0);
}
