/* The running sum, least or greatest value of each id. */
#include "prelude.h"

#include "bsi/core/accumulator.h"
#include "bsi/core/format.h"

/* The buffer starts tiny, as most groups are. It is first sliced when it holds FIRST_BATCH rows. */
#define FIRST_ROOM 4
#define FIRST_BATCH 4096
#define LARGEST_BATCH (512 * 1024)

/* An index with no more ids than this, in all or in its average block, is quicker as rows. */
#define FEW_IDS 1024

typedef struct BkBsiLayer
{
	BkBsi bsi;
	struct BkBsiLayer *below;
} BkBsiLayer;

void
bk_bsi_accumulator_init(BkBsiAccumulator *accumulator, BkBsiOp op, BkWidth width,
						MemoryContext memory)
{
	*accumulator = (BkBsiAccumulator){.memory = memory, .width = width, .op = op};
}

/* The stack is changed only with the accumulator's memory context current. */

static BkBsi
merge_with_top(BkBsiAccumulator *accumulator, BkBsi bsi)
{
	BkBsiLayer *top = accumulator->top;
	BkBsi merged = bk_bsi_combine(accumulator->op, &top->bsi, &bsi);

	if (bsi.owned != NULL)
		pfree(bsi.owned);
	accumulator->top = top->below;
	pfree(top->bsi.owned);
	pfree(top);
	return merged;
}

/* Takes over an owned index, and copies a borrowed one. */
static void
push(BkBsiAccumulator *accumulator, BkBsi bsi)
{
	while (accumulator->top != NULL && accumulator->top->bsi.size <= 2 * bsi.size)
		bsi = merge_with_top(accumulator, bsi);

	BkBsiLayer *layer = palloc(sizeof(BkBsiLayer));

	*layer = (BkBsiLayer){bsi.owned != NULL ? bsi : bk_bsi_copy(&bsi), accumulator->top};
	accumulator->top = layer;
}

static void
slice_rows(BkBsiAccumulator *accumulator)
{
	push(accumulator, bk_bsi_from_rows(accumulator->op, accumulator->rows, accumulator->row_count,
									   accumulator->width));
	accumulator->row_count = 0;
}

/* An id is counted once for each layer that has it. */
static uint64
sliced_ids(const BkBsiAccumulator *accumulator)
{
	uint64 count = 0;

	for (const BkBsiLayer *layer = accumulator->top; layer != NULL; layer = layer->below)
		count += layer->bsi.count;
	return count;
}

/* The buffer grows with the ids, not with the rows, so that many rows of few ids stay small. */
static void
make_room(BkBsiAccumulator *accumulator, uint32 more)
{
	MemoryContext caller = MemoryContextSwitchTo(accumulator->memory);
	uint32 room = Max(2 * accumulator->row_room, FIRST_ROOM);

	if (accumulator->row_count >= FIRST_BATCH)
	{
		slice_rows(accumulator);
		room = (uint32) Min(4 * sliced_ids(accumulator), LARGEST_BATCH);
	}
	room = Max(room, accumulator->row_count + more);
	if (room > accumulator->row_room)
	{
		BkBsiRow *rows = palloc(room * sizeof(BkBsiRow));

		if (accumulator->rows != NULL)
		{
			memcpy(rows, accumulator->rows, accumulator->row_count * sizeof(BkBsiRow));
			pfree(accumulator->rows);
		}
		accumulator->rows = rows;
		accumulator->row_room = room;
	}
	MemoryContextSwitchTo(caller);
}

BkBsiRow *
bk_bsi_accumulator_reserve(BkBsiAccumulator *accumulator, uint32 more)
{
	if (accumulator->row_count + more > accumulator->row_room)
		make_room(accumulator, more);
	return accumulator->rows + accumulator->row_count;
}

/* Merging costs much for each block and little for each id, and slicing rows is the opposite. */
static bool
is_quicker_as_rows(const BkBsiAccumulator *accumulator, uint64 ids, uint64 blocks)
{
	return ids <= FEW_IDS || (ids <= FEW_IDS * blocks && ids <= LARGEST_BATCH / 4 &&
							  ids <= sliced_ids(accumulator) / 2);
}

void
bk_bsi_accumulator_add(BkBsiAccumulator *accumulator, const BkBsi *bsi)
{
	Assert(bsi->width == accumulator->width);
	if (bsi->depth <= BK_BSI_BIGINT_DEPTH &&
		is_quicker_as_rows(accumulator, bsi->count, bsi->blocks))
	{
		if (bsi->count > 0)
			bk_bsi_accumulator_reserve(accumulator, (uint32) bsi->count);
		for (uint32 i = 0; i < bsi->blocks; i++)
			accumulator->row_count +=
				bk_bsi_block_rows(bsi, i, accumulator->rows + accumulator->row_count);
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(accumulator->memory);

	push(accumulator, bk_bsi_view(bsi->data, bsi->size));
	MemoryContextSwitchTo(caller);
}

void
bk_bsi_accumulator_add_set(BkBsiAccumulator *accumulator, const BkSet *set)
{
	if (is_quicker_as_rows(accumulator, bk_set_count(set), set->length))
	{
		BkMemberCursor cursor = {.set = set};

		for (uint64 member; bk_next_member(&cursor, &member);)
			bk_bsi_accumulator_add_row(accumulator, member, 1);
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(accumulator->memory);

	push(accumulator, bk_bsi_from_set(set, accumulator->width));
	MemoryContextSwitchTo(caller);
}

BkBsi
bk_bsi_accumulator_view(BkBsiAccumulator *accumulator)
{
	MemoryContext caller = MemoryContextSwitchTo(accumulator->memory);

	if (accumulator->row_count > 0 || accumulator->top == NULL)
		slice_rows(accumulator);
	while (accumulator->top->below != NULL)
	{
		BkBsiLayer *top = accumulator->top;

		accumulator->top = top->below;
		push(accumulator, merge_with_top(accumulator, top->bsi));
		pfree(top);
	}
	MemoryContextSwitchTo(caller);
	return bk_bsi_view(accumulator->top->bsi.data, accumulator->top->bsi.size);
}
