/*
 * Single members, and those of small scattered sets, wait in a buffer. A small group never gets
 * further, and is sorted once at the end. A larger one, and any XOR, goes into a table of drafts.
 */
#include "prelude.h"

#include "common/sort.h"
#include "roaring/core/accumulator.h"
#include "roaring/core/draft_table.h"

#define PENDING_BEFORE_DRAFTS 8192
#define PENDING_BESIDE_DRAFTS 512

/* Sorting this many members costs about as much as making a draft for them. */
#define MEMBERS_PER_DRAFT 16

/* A batch of this many members is not worth copying to the buffer once there are drafts. */
#define DIRECT_BATCH 64

void
bk_accumulator_init(BkAccumulator *accumulator, BkSetOp op)
{
	*accumulator = (BkAccumulator){
		.pending_limit = PENDING_BEFORE_DRAFTS, .op = op, .memory = CurrentMemoryContext};
}

static BkDraftTable *
drafts_of(BkAccumulator *accumulator)
{
	if (accumulator->drafts == NULL)
	{
		accumulator->drafts = bk_drafts_create(accumulator->op, accumulator->memory);
		accumulator->pending_limit = PENDING_BESIDE_DRAFTS;
	}
	return accumulator->drafts;
}

void
bk_accumulator_flush(BkAccumulator *accumulator)
{
	BkPending *pending = &accumulator->pending;

	if (pending->count > 0)
		bk_drafts_add_members(drafts_of(accumulator), pending->items, pending->count);
	pending->count = 0;
	if (pending->capacity > 2 * PENDING_BESIDE_DRAFTS)
		bk_pending_free(pending);
}

void
bk_accumulator_add_members(BkAccumulator *accumulator, const uint64 *members, Size count)
{
	BkPending *pending = &accumulator->pending;

	if (accumulator->drafts != NULL && count >= DIRECT_BATCH)
		bk_drafts_add_members(accumulator->drafts, members, count);
	else if (pending->count + count <= accumulator->pending_limit)
		bk_pending_append(pending, members, (uint32) count, accumulator->memory);
	else
	{
		bk_accumulator_flush(accumulator);
		bk_drafts_add_members(drafts_of(accumulator), members, count);
	}
}

static void
intersect_with(BkAccumulator *accumulator, const BkSet *set)
{
	MemoryContext caller = MemoryContextSwitchTo(accumulator->memory);
	BkSet *earlier = accumulator->common;
	BkSet common = earlier != NULL ? bk_set_combine(BK_AND, earlier, set) : bk_set_copy(set);

	if (earlier != NULL)
		bk_set_free(earlier);
	else
		accumulator->common = palloc(sizeof(BkSet));
	*accumulator->common = common;
	MemoryContextSwitchTo(caller);
}

static bool
fits_in_buffer(const BkAccumulator *accumulator, const BkSet *set)
{
	uint64 room = accumulator->pending_limit - accumulator->pending.count;

	if (accumulator->op != BK_OR || accumulator->drafts != NULL || (uint64) set->length >= room)
		return false;
	return bk_set_count(set) < Min(room, (uint64) set->length * MEMBERS_PER_DRAFT);
}

static void
buffer_members(BkAccumulator *accumulator, const BkSet *set)
{
	uint64 count = bk_set_count(set);
	BkPending *pending = &accumulator->pending;

	bk_pending_reserve(pending, (uint32) count, accumulator->memory);
	for (const BkChunk *chunk = set->chunks; chunk < set->chunks + set->length; chunk++)
	{
		uint16 lows[PENDING_BEFORE_DRAFTS];

		bk_chunk_to_array(chunk, lows);
		for (uint32 i = 0; i < chunk->count; i++)
			pending->items[pending->count++] = bk_chunk_member(chunk, lows[i]);
	}
}

void
bk_accumulator_add(BkAccumulator *accumulator, const BkSet *set)
{
	if (accumulator->op == BK_AND)
		intersect_with(accumulator, set);
	else if (fits_in_buffer(accumulator, set))
		buffer_members(accumulator, set);
	else if (set->length > 0)
		bk_drafts_add_set(drafts_of(accumulator), set);
}

BkSet
bk_set_of_pending(BkPending *pending, MemoryContext memory)
{
	/* The sort frees what it allocates, which not every caller's context allows. */
	MemoryContext caller = MemoryContextSwitchTo(memory);

	pending->count = (uint32) bk_sort_unique_uint64(pending->items, pending->count);
	MemoryContextSwitchTo(caller);
	return bk_set_of_sorted(pending->items, pending->count);
}

BkSet
bk_accumulator_view(BkAccumulator *accumulator)
{
	if (accumulator->op == BK_AND)
		return accumulator->common != NULL ? *accumulator->common : (BkSet){0};
	if (accumulator->drafts == NULL)
		return bk_set_of_pending(&accumulator->pending, accumulator->memory);
	bk_accumulator_flush(accumulator);
	return bk_drafts_view(accumulator->drafts);
}

BkSet
bk_accumulator_overlap(BkAccumulator *accumulator, const BkSet *set)
{
	BkSet overlap = {0};

	bk_accumulator_flush(accumulator);
	for (int64 i = 0; accumulator->drafts != NULL && i < set->length; i++)
	{
		const BkChunk *own = bk_drafts_chunk(accumulator->drafts, set->chunks[i].key);

		CHECK_FOR_INTERRUPTS();
		if (own != NULL)
			bk_set_append(&overlap, bk_chunk_combine(BK_AND, own, &set->chunks[i]));
	}
	return overlap;
}
