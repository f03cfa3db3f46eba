/* The AND, OR and XOR aggregates over a moving frame. Each summary is an accumulator. */
#include "prelude.h"

#include "common/moving_frame.h"
#include "roaring/core/accumulator.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"

/* A frame's `variant` holds both the operation and the width. */
#define VARIANT(op, width) ((op) * 2 + (width))
#define OP_OF(variant) ((BkSetOp) ((variant) / 2))
#define WIDTH_OF(variant) ((BkWidth) ((variant) % 2))

static BkAccumulator *
new_summary(BkSetOp op, MemoryContext memory)
{
	MemoryContext caller = MemoryContextSwitchTo(memory);
	BkAccumulator *summary = palloc(sizeof(BkAccumulator));

	bk_accumulator_init(summary, op);
	MemoryContextSwitchTo(caller);
	return summary;
}

static void *
add_to_summary(void *summary, Datum bitmap, int variant, MemoryContext memory)
{
	summary = summary != NULL ? summary : new_summary(OP_OF(variant), memory);
	if (!bk_accumulator_is_final(summary))
		bk_accumulator_add(summary, bk_roaring_set(bitmap, WIDTH_OF(variant)));
	return summary;
}

static void *
copy_summary(const void *summary, MemoryContext memory)
{
	BkAccumulator *original = (BkAccumulator *) summary;
	BkAccumulator *copy = new_summary(original->op, memory);
	BkSet view = bk_accumulator_view(original);

	bk_accumulator_add(copy, &view);
	return copy;
}

static const BkFrameMethods methods = {add_to_summary, copy_summary};

BK_FRAME_PUSH(bk_rb_and_window_push, methods, VARIANT(BK_AND, BK_WIDTH_32));
BK_FRAME_PUSH(bk_rb_or_window_push, methods, VARIANT(BK_OR, BK_WIDTH_32));
BK_FRAME_PUSH(bk_rb_xor_window_push, methods, VARIANT(BK_XOR, BK_WIDTH_32));
BK_FRAME_PUSH(bk_rb64_and_window_push, methods, VARIANT(BK_AND, BK_WIDTH_64));
BK_FRAME_PUSH(bk_rb64_or_window_push, methods, VARIANT(BK_OR, BK_WIDTH_64));
BK_FRAME_PUSH(bk_rb64_xor_window_push, methods, VARIANT(BK_XOR, BK_WIDTH_64));

static Datum
frame_bitmap(void *first, void *second, int variant)
{
	BkSet set = bk_accumulator_view(first);

	if (second != NULL)
	{
		BkSet other = bk_accumulator_view(second);

		set = bk_set_combine(OP_OF(variant), &set, &other);
	}
	return PointerGetDatum(bk_set_flatten(&set, WIDTH_OF(variant), BK_FORMS_SMALLEST));
}

static Datum
frame_cardinality(void *first, void *second, int variant)
{
	BkSet set = bk_accumulator_view(first);

	if (second == NULL)
		return Int64GetDatum((int64) bk_set_count(&set));

	BkSet other = bk_accumulator_view(second);

	return Int64GetDatum((int64) bk_set_combined_count(OP_OF(variant), &set, &other));
}

BK_FRAME_FINAL(bk_rb_window_final, frame_bitmap);
BK_FRAME_FINAL(bk_rb64_window_final, frame_bitmap);
BK_FRAME_FINAL(bk_rb_window_cardinality_final, frame_cardinality);
BK_FRAME_FINAL(bk_rb64_window_cardinality_final, frame_cardinality);
