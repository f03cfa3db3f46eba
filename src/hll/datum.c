/* Sketches as SQL values: stored, expanded results, and aggregate states. */
#include "bitkit.h"

#include "access/htup_details.h"
#include "funcapi.h"

#include "common/reader.h"
#include "common/value.h"
#include "hll/datum.h"
#include "hll/estimate.h"
#include "hll/settings.h"

static Size get_flat_size(ExpandedObjectHeader *object);
static void flatten_into(ExpandedObjectHeader *object, void *value, Size size);

static const ExpandedObjectMethods result_methods = {get_flat_size, flatten_into};
const ExpandedObjectMethods bk_hll_state_methods = {get_flat_size, flatten_into};

BkHll *
bk_hll_state_sketch(BkHllState *state)
{
	bk_hll_add_many(&state->sketch, state->batch, state->waiting);
	state->waiting = 0;
	return &state->sketch;
}

/* A group that never filled a batch is read through `scratch`, and so never takes more memory. */
static const BkHll *
sketch_of_object(ExpandedObjectHeader *object, BkHll *scratch)
{
	BkHllState *state = (BkHllState *) object;

	*scratch = (BkHll){0};
	if (object->eoh_methods == &result_methods)
		return &((BkHllObject *) object)->sketch;
	if (state->sketch.type != BK_HLL_EMPTY)
		return bk_hll_state_sketch(state);
	*scratch = bk_hll_empty(state->sketch.shape, CurrentMemoryContext);
	bk_hll_add_many(scratch, state->batch, state->waiting);
	return scratch;
}

/* Both methods work in the object's memory: a sort calls them in a context that cannot free. */
static Size
get_flat_size(ExpandedObjectHeader *object)
{
	MemoryContext caller = MemoryContextSwitchTo(object->eoh_context);
	BkHll scratch;
	Size size = bk_hll_stored_size(sketch_of_object(object, &scratch), bk_hll_max_sparse);

	bk_hll_clear(&scratch);
	MemoryContextSwitchTo(caller);
	return VARHDRSZ + size;
}

static void
flatten_into(ExpandedObjectHeader *object, void *value, Size size)
{
	MemoryContext caller = MemoryContextSwitchTo(object->eoh_context);
	BkHll scratch;

	SET_VARSIZE(value, size);
	bk_hll_write(sketch_of_object(object, &scratch), bk_hll_max_sparse, VARDATA(value));
	bk_hll_clear(&scratch);
	MemoryContextSwitchTo(caller);
}

Datum
bk_hll_flatten(const BkHll *sketch)
{
	bytea *value = bk_value_alloc("hll", bk_hll_stored_size(sketch, bk_hll_max_sparse));

	bk_hll_write(sketch, bk_hll_max_sparse, VARDATA(value));
	return PointerGetDatum(value);
}

static const BkHll *
expanded_sketch(Datum datum)
{
	BkHllObject *object = bk_expanded_get(datum, &result_methods);
	ExpandedObjectHeader *state = bk_expanded_get(datum, &bk_hll_state_methods);

	if (state != NULL)
		return sketch_of_object(state, palloc(sizeof(BkHll)));
	return object != NULL ? &object->sketch : NULL;
}

BkHllHeader
bk_hll_datum_header(Datum datum)
{
	BkReader reader;
	BkHllHeader header;

	bk_reader_open(&reader, datum);
	bk_hll_parse_header(bk_reader_slice(&reader, 0, Min(reader.size, BK_HLL_MAX_HEADER)),
						reader.size, &header, NULL);
	return header;
}

BkHllShape
bk_hll_datum_shape(Datum datum)
{
	const BkHll *expanded = expanded_sketch(datum);

	return expanded != NULL ? expanded->shape : bk_hll_datum_header(datum).shape;
}

static const char *
read_stored(Datum datum, BkHllHeader *header)
{
	BkReader reader;

	bk_reader_open(&reader, datum);
	bk_hll_parse_header(bk_reader_whole(&reader), reader.size, header, NULL);
	return reader.data;
}

bool
bk_hll_count_datum(Datum datum, double *count)
{
	const BkHll *sketch = expanded_sketch(datum);
	BkHll decoded;

	if (sketch == NULL)
	{
		BkHllHeader header;
		const char *data = read_stored(datum, &header);

		*count = header.count;
		if (header.type < BK_HLL_SPARSE)
			return header.type != BK_HLL_UNDEFINED;

		/* Counting needs registers, so skip the set that few sparse words would go into. */
		decoded = bk_hll_empty(header.shape, CurrentMemoryContext);
		bk_hll_make_full(&decoded);
		bk_hll_merge_stored(&decoded, &header, data);
		sketch = &decoded;
	}
	if (sketch->type == BK_HLL_UNDEFINED)
		return false;
	*count = bk_hll_count(sketch);
	return true;
}

BkHll
bk_hll_copy_datum(Datum datum, MemoryContext memory)
{
	const BkHll *expanded = expanded_sketch(datum);

	if (expanded != NULL)
		return bk_hll_copy(expanded, memory);

	BkHllHeader header;
	const char *data = read_stored(datum, &header);
	BkHll sketch = bk_hll_empty(header.shape, memory);

	bk_hll_merge_stored(&sketch, &header, data);
	return sketch;
}

const BkHll *
bk_hll_from_datum(Datum datum)
{
	const BkHll *expanded = expanded_sketch(datum);

	if (expanded != NULL)
		return expanded;

	BkHll *sketch = palloc(sizeof(BkHll));

	*sketch = bk_hll_copy_datum(datum, CurrentMemoryContext);
	return sketch;
}

void
bk_hll_merge_datum(BkHll *target, Datum source)
{
	const BkHll *expanded = expanded_sketch(source);
	BkHllHeader header;

	if (expanded == NULL)
	{
		const char *data = read_stored(source, &header);

		bk_hll_merge_stored(target, &header, data);
	}
	else if (expanded != target)
		bk_hll_merge(target, expanded);
}

BkHllObject *
bk_hll_writable(Datum datum)
{
	BkHllObject *object = bk_expanded_get_writable(datum, &result_methods);

	if (object == NULL)
	{
		object = bk_expanded_create(sizeof(BkHllObject), &result_methods);
		object->sketch = bk_hll_copy_datum(datum, object->header.eoh_context);
	}
	return object;
}

Datum
bk_hll_return_row(FunctionCallInfo fcinfo, Datum *values)
{
	bool nulls[4] = {false};
	TupleDesc columns = fcinfo->flinfo->fn_extra;

	/* Finding the row type costs more than anything that these functions compute. */
	if (columns == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		get_call_result_type(fcinfo, NULL, &columns);
		fcinfo->flinfo->fn_extra = columns = BlessTupleDesc(columns);
		MemoryContextSwitchTo(caller);
	}
	return HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));
}
