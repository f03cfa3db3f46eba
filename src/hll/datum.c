/* Sketches as SQL values: stored, expanded results, and aggregate states. */
#include "prelude.h"

#include "access/htup_details.h"
#include "funcapi.h"

#include "common/in_place.h"
#include "common/value.h"
#include "hll/datum.h"
#include "hll/estimate.h"
#include "hll/settings.h"
#include "storage/reader.h"

static Size get_flat_size(ExpandedObjectHeader *object);
static void flatten_into(ExpandedObjectHeader *object, void *value, Size size);

static const ExpandedObjectMethods result_methods = {get_flat_size, flatten_into};
const ExpandedObjectMethods bk_hll_state_methods = {get_flat_size, flatten_into};

/* The sketch may be made in `scratch`, for bk_hll_clear() to free. */
static const BkHll *
sketch_of_object(ExpandedObjectHeader *object, BkHll *scratch)
{
	if (object->eoh_methods == &bk_hll_state_methods)
		return bk_hll_state_read((BkHllState *) object, scratch);
	*scratch = (BkHll){0};
	return &((BkHllResult *) object)->sketch;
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
	BkHllResult *object = bk_expanded_get(datum, &result_methods);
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
	BkHllInput input = {.expanded = expanded_sketch(datum)};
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
	BkHllType type = bk_hll_input_type(&input);

	if (type == BK_HLL_UNDEFINED)
		return false;
	if (input.expanded != NULL)
		*count = bk_hll_count(input.expanded);
	else if (type < BK_HLL_SPARSE)
		*count = input.header.count;
	else
	{
		/* Counting needs registers, so make them at once, without building a set on the way. */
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

BkHllResult *
bk_hll_result(const BkHllInput *input)
{
	BkHllResult *result = bk_expanded_create(sizeof(BkHllResult), &result_methods);

	result->sketch = copy_input(input, result->header.eoh_context);
	return result;
}

Datum
bk_hll_with_hash(FunctionCallInfo fcinfo, int argument, const BkHllInput *input, BkHllShape shape,
				 uint64 hash)
{
	if (bk_hll_is_flat_list(input) && !bk_may_change_in_place(fcinfo))
	{
		uint64 stored = bk_hll_swap_hash(&shape, hash);
		bytea *list = bk_hll_unite_explicit(&input->header, input->data, (const char *) &stored, 1);

		if (list != NULL)
			return PointerGetDatum(list);
	}

	BkHllResult *result = bk_changeable_arg(fcinfo, argument, &result_methods);

	if (result == NULL || !bk_hll_has_room(&result->sketch))
		result = bk_hll_result(input);
	result->sketch.shape = shape;
	bk_hll_add(&result->sketch, hash);
	return bk_changeable_datum(fcinfo, result);
}

BkHllState *
bk_hll_first_state(FunctionCallInfo fcinfo, BkHllShape shape)
{
	BkHllState *state = bk_state_create(fcinfo, sizeof(BkHllState), &bk_hll_state_methods);

	state->sketch = bk_hll_empty(shape, state->header.eoh_context);
	if (!PG_ARGISNULL(0))
		bk_hll_merge_datum(&state->sketch, PG_GETARG_DATUM(0));
	return state;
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
