/* Uniting sketches in memory, and lowering their precision. */
#include "prelude.h"

#include "hll/registers.h"
#include "hll/sketch.h"

/*
 * A rank counts the trailing zeros of the hash above its index bits. Folding shortens the index, so
 * the bits that it drops become the first to be counted. If one of them is set, they alone decide
 * the new rank. If they are all zero, their number is added to the old rank.
 */
static void
raise_to_folded(uint8 *registers, const BkHllShape *shape, const uint8 *wide, int wide_log2m)
{
	uint32 count = bk_hll_register_count(shape);
	int dropped = wide_log2m - shape->log2m, cap = (1 << shape->regwidth) - 1;

	for (uint32 i = 0; i < count; i++)
		if (wide[i] != 0)
			registers[i] = Max(registers[i], Min(wide[i] + dropped, cap));
	for (uint32 bits = 1; bits < (uint32) 1 << dropped; bits++)
	{
		uint8 rank = Min(pg_rightmost_one_pos32(bits) + 1, cap);

		wide += count;
		for (uint32 i = 0; i < count; i++)
			registers[i] = Max(registers[i], (wide[i] != 0) * rank);
	}
}

void
bk_hll_fold(BkHll *sketch, int log2m)
{
	BkHllShape narrow = sketch->shape;

	if (log2m == sketch->shape.log2m)
		return;
	narrow.log2m = log2m;
	if (sketch->registers != NULL)
	{
		uint8 *registers = MemoryContextAllocZero(sketch->memory, bk_hll_register_count(&narrow));

		raise_to_folded(registers, &narrow, sketch->registers, sketch->shape.log2m);
		bk_hll_replace_content(sketch, BK_HLL_FULL, registers);
	}
	sketch->shape = narrow;
	bk_hll_advance_form(sketch);
}

void
bk_hll_convert(BkHll *sketch, BkHllShape shape)
{
	uint8 cap = (1 << shape.regwidth) - 1;

	Assert(!bk_hll_is_native(&shape) && shape.regwidth <= sketch->shape.regwidth);

	/* The new threshold comes first, so that the old one cannot cost an exact sketch its hashes. */
	sketch->shape.threshold_code = shape.threshold_code;
	sketch->shape.sparseon = shape.sparseon;
	bk_hll_fold(sketch, shape.log2m);
	sketch->shape = shape;
	for (uint32 i = 0; sketch->registers != NULL && i < bk_hll_register_count(&shape); i++)
		sketch->registers[i] = Min(sketch->registers[i], cap);
	bk_hll_advance_form(sketch);
}

bool
bk_hll_begin_merge(BkHll *target, const BkHllShape *shape, BkHllType type)
{
	BkHllShape common = bk_hll_common_shape(&target->shape, target->type == BK_HLL_EMPTY, shape,
											type == BK_HLL_EMPTY);

	if (target->type != BK_HLL_EMPTY)
		bk_hll_fold(target, common.log2m);
	target->shape = common;
	if (type == BK_HLL_UNDEFINED)
		bk_hll_replace_content(target, BK_HLL_UNDEFINED, NULL);
	return target->type != BK_HLL_UNDEFINED && type != BK_HLL_EMPTY;
}

void
bk_hll_merge_registers(BkHll *target, const uint8 *registers, int log2m)
{
	uint8 *own = bk_hll_make_full(target);

	if (log2m == target->shape.log2m)
		bk_hll_raise_to(own, bk_hll_register_count(&target->shape), registers);
	else
		raise_to_folded(own, &target->shape, registers, log2m);
}

void
bk_hll_merge(BkHll *target, const BkHll *source)
{
	if (!bk_hll_begin_merge(target, &source->shape, source->type))
		return;
	if (source->registers != NULL)
	{
		bk_hll_merge_registers(target, source->registers, source->shape.log2m);
		return;
	}

	uint64 *hashes = bk_hll_list_hashes(source);

	bk_hll_merge_hashes(target, hashes, source->count, source->type == BK_HLL_EXPLICIT);
	pfree(hashes);
}
