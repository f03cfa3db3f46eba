/* Sketches as SQL values: stored, expanded results, and aggregate states. */
#include "prelude.h"

#include "access/htup_details.h"
#include "funcapi.h"

#include "storage/reader.h"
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

BkHllInput
bk_hll_open(Datum datum)
{
	BkHllInput input = {.datum = datum, .expanded = expanded_sketch(datum)};
	BkReader reader;

	if (input.expanded == NULL)
	{
		bk_reader_open(&reader, datum);
		input.data = bk_reader_whole(&reader);
		bk_hll_parse_header(input.data, reader.size, &input.header, NULL);
	}
	return input;
}

bool
bk_hll_count_datum(Datum datum, double *count)
{
	BkHllInput input = bk_hll_open(datum);
	BkHllType type = input.expanded != NULL ? input.expanded->type : input.header.type;

	if (type == BK_HLL_UNDEFINED)
		return false;
	if (input.expanded != NULL)
		*count = bk_hll_count(input.expanded);
	else if (type < BK_HLL_SPARSE)
		*count = input.header.count;
	else
	{
		/* Counting needs registers, so skip the set that few sparse words would go into. */
		BkHll sketch = bk_hll_empty(input.header.shape, CurrentMemoryContext);

		bk_hll_make_full(&sketch);
		bk_hll_merge_input(&sketch, &input);
		*count = bk_hll_count(&sketch);
	}
	return true;
}

static BkHll
copy_input(const BkHllInput *input, MemoryContext memory)
{
	if (input->expanded != NULL)
		return bk_hll_copy(input->expanded, memory);

	BkHll sketch = bk_hll_empty(input->header.shape, memory);

	bk_hll_merge_input(&sketch, input);
	return sketch;
}

BkHll
bk_hll_copy_datum(Datum datum, MemoryContext memory)
{
	BkHllInput input = bk_hll_open(datum);

	return copy_input(&input, memory);
}

const BkHll *
bk_hll_from_datum(Datum datum)
{
	BkHllInput input = bk_hll_open(datum);

	if (input.expanded != NULL)
		return input.expanded;

	BkHll *sketch = palloc(sizeof(BkHll));

	*sketch = copy_input(&input, CurrentMemoryContext);
	return sketch;
}

void
bk_hll_merge_input(BkHll *target, const BkHllInput *source)
{
	if (source->expanded == NULL)
		bk_hll_merge_stored(target, &source->header, source->data);
	else if (source->expanded != target)
		bk_hll_merge(target, source->expanded);
}

void
bk_hll_merge_datum(BkHll *target, Datum source)
{
	BkHllInput input = bk_hll_open(source);

	bk_hll_merge_input(target, &input);
}

BkHllObject *
bk_hll_writable(const BkHllInput *input)
{
	BkHllObject *object = bk_expanded_get_writable(input->datum, &result_methods);

	if (object == NULL)
	{
		object = bk_expanded_create(sizeof(BkHllObject), &result_methods);
		object->sketch = copy_input(input, object->header.eoh_context);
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
