/* An expanded datum that only wraps a flat value, so that copying it can be cancelled. */
#include "prelude.h"

#include "common/expanded.h"
#include "common/large_result.h"
#include "common/value.h"
#include "compat/window_result.h"

/* The wrapper costs a further copy, so it is kept for values that take long to copy. */
#define LARGE_BYTES ((Size) 32 << 20)

typedef struct Wrapper
{
	ExpandedObjectHeader header;
	const struct varlena *value;
} Wrapper;

static Size
get_flat_size(ExpandedObjectHeader *header)
{
	return VARSIZE(((Wrapper *) header)->value);
}

static void
flatten_into(ExpandedObjectHeader *header, void *into, Size size)
{
	bk_copy_bytes(into, ((Wrapper *) header)->value, size);
}

Datum
bk_final_result(FunctionCallInfo fcinfo, Datum value)
{
	static const ExpandedObjectMethods methods = {get_flat_size, flatten_into};
	const struct varlena *flat = (struct varlena *) DatumGetPointer(value);

	if (!BK_WINDOW_KEEPS_EXPANDED_RESULT || !VARATT_IS_4B_U(flat) || VARSIZE(flat) < LARGE_BYTES ||
		AggCheckCallContext(fcinfo, NULL) != AGG_CONTEXT_WINDOW)
		return value;

	/* The value is in the current context, whose child the wrapper is, so it lasts as long. */
	Wrapper *wrapper = bk_expanded_create(sizeof(Wrapper), &methods);

	wrapper->value = flat;
	return bk_result_datum(wrapper);
}
