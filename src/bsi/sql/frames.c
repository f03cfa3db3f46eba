/* Moving mode for the aggregates over indexes and bitmaps. Each summary is an accumulator. */
#include "prelude.h"

#include "bsi/core/accumulator.h"
#include "bsi/sql/datum.h"
#include "common/moving_frame.h"
#include "roaring/sql/datum.h"

static BkBsiAccumulator *
new_summary(BkBsiOp op, BkWidth width, MemoryContext memory)
{
	BkBsiAccumulator *summary = MemoryContextAlloc(memory, sizeof(BkBsiAccumulator));

	bk_bsi_accumulator_init(summary, op, width, memory);
	return summary;
}

static void *
add_index(void *summary, Datum input, int op, MemoryContext memory)
{
	BkBsi bsi = bk_bsi_read(input);

	summary = summary != NULL ? summary : new_summary(op, bsi.width, memory);
	bk_bsi_accumulator_add(summary, &bsi);
	return summary;
}

static void *
add_bitmap(void *summary, Datum input, int width, MemoryContext memory)
{
	summary = summary != NULL ? summary : new_summary(BK_BSI_PLUS, width, memory);
	bk_bsi_accumulator_add_set(summary, bk_roaring_set(input, width));
	return summary;
}

static void *
copy_summary(const void *summary, MemoryContext memory)
{
	BkBsiAccumulator *original = (BkBsiAccumulator *) summary;
	BkBsiAccumulator *copy = new_summary(original->op, original->width, memory);
	BkBsi view = bk_bsi_accumulator_view(original);

	bk_bsi_accumulator_add(copy, &view);
	return copy;
}

static Datum
frame_result(void *first, void *second, pg_attribute_unused() int variant)
{
	BkBsi result = bk_bsi_accumulator_view(first);

	if (second != NULL)
	{
		BkBsi rest = bk_bsi_accumulator_view(second);

		result = bk_bsi_combine(((BkBsiAccumulator *) first)->op, &result, &rest);
	}
	return bk_bsi_result(&result);
}

static const BkFrameMethods index_methods = {add_index, copy_summary};
static const BkFrameMethods bitmap_methods = {add_bitmap, copy_summary};

BK_FRAME_PUSH(bk_bsi_sum_window_push, index_methods, BK_BSI_PLUS);
BK_FRAME_PUSH(bk_bsi_min_window_push, index_methods, BK_BSI_LEAST);
BK_FRAME_PUSH(bk_bsi_max_window_push, index_methods, BK_BSI_GREATEST);
BK_FRAME_PUSH(bk_bsi_tally_window_push, bitmap_methods, BK_WIDTH_32);
BK_FRAME_PUSH(bk_bsi64_tally_window_push, bitmap_methods, BK_WIDTH_64);

BK_ROARING_FUNCTION(bk_bsi_window_final, bk_bsi64_window_final)
{
	Datum result = bk_frame_final(fcinfo, frame_result);

	if (!fcinfo->isnull)
		return result;

	BkBsi empty = bk_bsi_empty(width);

	fcinfo->isnull = false;
	return bk_bsi_result(&empty);
}
