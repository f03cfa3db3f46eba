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
#include "common/value.h"

/* The mean number of ids in a block, between which the array is quicker. */
#define FEWEST_IDS 16
#define MOST_IDS (BK_CHUNK_SPAN / 2)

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
	uint64 present[BK_BITSET_WORDS];
	bool has_leftovers; /* otherwise all zeros */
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

static void
add_block(const HeldBlock *held)
{
	static int64 values[BK_CHUNK_SPAN];
	static uint16 lows[BK_CHUNK_SPAN];
	BkBsiBlock block = bk_bsi_block(held->index, held->number);
	BkBsiSlices slices;

	bk_bsi_unpack(&slices, BK_AREA_LEFT, &block);
	bk_bsi_gather_numbers(&slices, values);
	bk_chunk_to_array(&block.ids, lows);
	for (uint32 i = 0; i < block.ids.count; i++)
	{
		chunk.totals[lows[i]] += values[i];
		chunk.present[lows[i] / 64] |= UINT64CONST(1) << lows[i] % 64;
	}
}

/* Leaves the array all zeros. */
static BkChunk
take_chunk(uint64 key, int64 least, int64 greatest, bool inside)
{
	uint64_t *words = bk_alloc_words();
	BkChunk found = bk_bitset_chunk(key, words, 0);

	for (Size word = 0; word < BK_BITSET_WORDS; word++)
	{
		int64 *totals = chunk.totals + word * 64;
		uint64 between = 0;

		for (uint64 left = chunk.present[word]; left != 0; left &= left - 1)
		{
			int bit = pg_rightmost_one_pos64(left);

			between |= (uint64) ((totals[bit] >= least) & (totals[bit] <= greatest)) << bit;
			totals[bit] = 0;
		}
		words[word] = inside ? between : chunk.present[word] & ~between;
		chunk.present[word] = 0;
	}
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
between_by_array(const List *indexes, int64 least, int64 greatest, bool inside)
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
		memset(&chunk, 0, sizeof(chunk));
	chunk.has_leftovers = true;
	for (Size i = 0; i < count; i++)
	{
		add_block(&blocks[i]);
		if (i + 1 == count || blocks[i + 1].key != blocks[i].key)
			bk_set_append(&found, take_chunk(blocks[i].key, least, greatest, inside));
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
	return list_length(held) > 1 && ids >= rest->count && ids >= (uint64) FEWEST_IDS * rest->blocks &&
		   depth + (int) pg_ceil_log2_32(list_length(held) + 1) <= BK_BSI_BIGINT_DEPTH;
}

BkSet
bk_totals_between(BkTotals *totals, int64 least, int64 greatest, bool inside)
{
	BkBsi sum = bk_bsi_accumulator_view(&totals->rest);

	if (can_use_array(totals->held, &sum))
		return between_by_array(lappend(list_copy(totals->held), &sum), least, greatest, inside);
	release_held(totals);
	sum = bk_bsi_accumulator_view(&totals->rest);
	if (sum.depth > BK_BSI_BIGINT_DEPTH)
		(void) bk_bsi_result(&sum);
	return bk_bsi_between(&sum, least, greatest, inside);
}
