/*
 * Evaluates segment expressions. A node that is true of everyone outside some set (see
 * is_complement) evaluates to that set, so no universe is ever built.
 */
#include "prelude.h"

#include "audience/segment.h"

static BkSet
evaluate(const BkSegmentNode *node, BkAccumulator *tags)
{
	if (node->operands == NIL)
		return bk_accumulator_view(&tags[node->tag]);

	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit segment", ALLOCSET_DEFAULT_SIZES);
	BkAccumulator required;
	BkAccumulator excluded;
	ListCell *cell;

	bk_accumulator_init(&required, BK_AND);
	bk_accumulator_init(&excluded, BK_OR);
	foreach (cell, node->operands)
	{
		const BkSegmentNode *operand = lfirst(cell);
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		BkSet members = bk_accumulator_is_final(&required) ? (BkSet){0} : evaluate(operand, tags);

		CHECK_FOR_INTERRUPTS();
		bk_accumulator_add(operand->is_complement ? &excluded : &required, &members);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);

	BkSet outside = bk_accumulator_view(&excluded);

	if (required.common == NULL)
		return outside;
	return outside.length == 0 ? *required.common
							   : bk_set_combine(BK_ANDNOT, required.common, &outside);
}

BkSet
bk_segment_evaluate(const BkSegment *segment, BkAccumulator *tags)
{
	return evaluate(segment->root, tags);
}
