/* Expanded results, and changing one that a PL/pgSQL variable holds. */
#include "prelude.h"

#include "common/in_place.h"
#include "common/value.h"
#include "roaring/core/accumulator.h"
#include "roaring/format/format.h"
#include "roaring/sql/result.h"

/* A change can move every chunk, so as many members may wait as there are chunks, or this many. */
#define LEAST_PENDING_LIMIT 1024

struct BkResult
{
	ExpandedObjectHeader header;
	BkSet set;
	BkWidth width;
	MemoryContext caller;
	BkPending pending; /* members to add or remove before `set` is next read */
	BkSetOp pending_op;
};

static void
change_set(BkResult *result, BkSetOp op, const BkSet *operand)
{
	MemoryContext caller = MemoryContextSwitchTo(result->header.eoh_context);

	bk_set_change(op, &result->set, operand);
	MemoryContextSwitchTo(caller);
}

/* If this fails, the members are still pending, so the result stands for the same set. */
static const BkSet *
current_set(BkResult *result)
{
	if (unlikely(result->pending.count > 0))
	{
		BkSet members = bk_set_of_pending(&result->pending, result->header.eoh_context);

		change_set(result, result->pending_op, &members);
		result->pending.count = 0;
	}
	return &result->set;
}

static Size
result_flat_size(ExpandedObjectHeader *header)
{
	BkResult *result = (BkResult *) header;
	Size size = bk_set_measure(current_set(result), result->width, BK_FORMS_SMALLEST);

	bk_check_size(bk_width_type_name(result->width), (double) size, NULL, NULL);
	return VARHDRSZ + size;
}

static void
result_flatten(ExpandedObjectHeader *header, void *flat, Size size)
{
	BkResult *result = (BkResult *) header;

	SET_VARSIZE(flat, size);
	bk_set_write(&result->set, result->width, VARDATA(flat));
}

static const ExpandedObjectMethods result_methods = {result_flat_size, result_flatten};

BkResult *
bk_result_begin(BkWidth width)
{
	BkResult *result = bk_expanded_create(sizeof(BkResult), &result_methods);

	result->width = width;
	result->caller = MemoryContextSwitchTo(result->header.eoh_context);
	return result;
}

Datum
bk_result_end(BkResult *result, BkSet set)
{
	result->set = set;
	MemoryContextSwitchTo(result->caller);
	return bk_result_datum(result);
}

const BkSet *
bk_result_set(Datum bitmap)
{
	BkResult *result = bk_expanded_get(bitmap, &result_methods);

	return result != NULL ? current_set(result) : NULL;
}

Datum
bk_result_of_change(FunctionCallInfo fcinfo, int argument, BkSetOp op, const BkSet *set,
					const BkSet *operand, BkWidth width)
{
	BkResult *result = op != BK_AND ? bk_changeable_arg(fcinfo, argument, &result_methods) : NULL;

	if (result != NULL)
	{
		Assert(set == &result->set && result->pending.count == 0);
		change_set(result, op, operand);
	}
	else
	{
		result = bk_result_begin(width);
		bk_result_end(result, bk_set_combine(op, set, operand));
	}
	return bk_changeable_datum(fcinfo, result);
}

Datum
bk_result_change_member(FunctionCallInfo fcinfo, int argument, BkSetOp op, uint64 member)
{
	BkResult *result = bk_changeable_arg(fcinfo, argument, &result_methods);

	if (result == NULL)
		return (Datum) 0;
	if (op != result->pending_op ||
		result->pending.count >= Max(LEAST_PENDING_LIMIT, result->set.length))
		current_set(result);
	result->pending_op = op;
	bk_pending_add(&result->pending, member, PG_UINT32_MAX, result->header.eoh_context);
	return bk_changeable_datum(fcinfo, result);
}
