/* Expanded results, and changing one that a PL/pgSQL variable holds. */
#include "prelude.h"

#include "common/hashfn.h"
#include "port/pg_bitutils.h"

#include "common/in_place.h"
#include "common/value.h"
#include "roaring/core/accumulator.h"
#include "roaring/format/format.h"
#include "roaring/sql/result.h"

/* A change can move every chunk, so as many members may wait as there are chunks, or this many. */
#define LEAST_PENDING_LIMIT 1024

/* The latest change to a member. */
typedef struct Change
{
	uint64 member;
	bool is_added;
	char status; /* for the hash table */
} Change;

#define SH_PREFIX changes
#define SH_ELEMENT_TYPE Change
#define SH_KEY_TYPE uint64
#define SH_KEY member
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (key) ^ murmurhash32((uint32) ((key) >> 32)))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct BkResult
{
	ExpandedObjectHeader header;
	BkSet set;
	BkWidth width;
	MemoryContext caller;
	changes_hash *pending; /* NULL, or changes to make before `set` is next read */
};

static void
change_set(BkResult *result, BkSetOp op, const BkSet *operand)
{
	MemoryContext caller = MemoryContextSwitchTo(result->header.eoh_context);

	bk_set_change(op, &result->set, operand);
	MemoryContextSwitchTo(caller);
}

static void
apply_pending(BkResult *result, BkSetOp op)
{
	BkPending chosen = {0};
	changes_iterator iterator;

	changes_start_iterate(result->pending, &iterator);
	for (const Change *change; (change = changes_iterate(result->pending, &iterator)) != NULL;)
		if (change->is_added == (op == BK_OR))
			bk_pending_add(&chosen, change->member, PG_UINT32_MAX, result->header.eoh_context);
	if (chosen.count == 0)
		return;

	BkSet members = bk_set_of_pending(&chosen, result->header.eoh_context);

	change_set(result, op, &members);
	bk_pending_free(&chosen);
}

/* If this fails, the changes are still pending, and making one twice does no harm. */
static const BkSet *
current_set(BkResult *result)
{
	if (unlikely(result->pending != NULL))
	{
		apply_pending(result, BK_OR);
		apply_pending(result, BK_ANDNOT);
		changes_destroy(result->pending);
		result->pending = NULL;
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
		Assert(set == &result->set && result->pending == NULL);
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
	if (result->pending != NULL &&
		result->pending->members >= Max(LEAST_PENDING_LIMIT, result->set.length))
		current_set(result);
	if (result->pending == NULL)
		result->pending = changes_create(result->header.eoh_context, 8, NULL);

	bool was_pending;

	changes_insert(result->pending, member, &was_pending)->is_added = op == BK_OR;
	return bk_changeable_datum(fcinfo, result);
}

bool
bk_result_look_up(Datum bitmap, uint64 member, bool *is_member)
{
	BkResult *result = bk_expanded_get(bitmap, &result_methods);

	if (result == NULL)
		return false;

	const Change *change = result->pending != NULL ? changes_lookup(result->pending, member) : NULL;

	*is_member = change != NULL ? change->is_added : bk_set_contains(&result->set, member);
	return true;
}
