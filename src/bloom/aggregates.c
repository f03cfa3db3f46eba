/*
 * The aggregates whose state is a filter: those that are given a capacity, and those that combine.
 *
 * Keys wait in a queue and are added a batch at a time, which lets their cache misses overlap. A
 * group that never fills its queue has no cells until it is finished.
 */
#include "prelude.h"

#include "bloom/cells.h"
#include "bloom/filter.h"
#include "bloom/state.h"
#include "common/moving_frame.h"

#define FIRST_QUEUE_LENGTH 8
#define MAX_QUEUE_LENGTH 1024

typedef struct FilterState
{
	ExpandedObjectHeader header;
	BkBloomShape shape;
	uint8 *cells; /* NULL stands for zeros */
	uint64 *queue;
	uint32 queued;
	uint32 queue_length;
} FilterState;

static Size
state_flat_size(ExpandedObjectHeader *header)
{
	return VARHDRSZ + bk_bloom_value_bytes(&((FilterState *) header)->shape);
}

static void
flatten_state(ExpandedObjectHeader *header, void *result, Size size)
{
	const FilterState *state = (FilterState *) header;
	uint8 *cells = bk_bloom_cells(result);

	SET_VARSIZE(result, size);
	memcpy(VARDATA(result), &state->shape, BK_BLOOM_HEADER_BYTES);
	bk_bloom_copy_cells(&state->shape, cells, state->cells);
	bk_bloom_add_hashes(&state->shape, cells, 0, state->queue, state->queued);
}

static const ExpandedObjectMethods state_methods = {state_flat_size, flatten_state};

static uint8 *
copy_cells(MemoryContext memory, const BkBloomShape *shape, const uint8 *cells)
{
	uint8 *copy = MemoryContextAlloc(memory, bk_bloom_cell_bytes(shape));

	bk_bloom_copy_cells(shape, copy, cells);
	return copy;
}

static void
drain_queue(FilterState *state)
{
	if (state->cells == NULL)
		state->cells = copy_cells(state->header.eoh_context, &state->shape, NULL);
	bk_bloom_add_hashes(&state->shape, state->cells, 0, state->queue, state->queued);
	state->queued = 0;
}

static pg_noinline void
make_room_in_queue(FilterState *state)
{
	uint32 length = Max(FIRST_QUEUE_LENGTH, 2 * state->queue_length);
	Size bytes = length * sizeof(uint64);

	if (length > MAX_QUEUE_LENGTH || bytes > bk_bloom_cell_bytes(&state->shape) / 2)
	{
		drain_queue(state);
		return;
	}
	state->queue = state->queue == NULL ? MemoryContextAlloc(state->header.eoh_context, bytes)
										: repalloc(state->queue, bytes);
	state->queue_length = length;
}

static FilterState *
state_from_filter(FunctionCallInfo fcinfo, Datum filter)
{
	FilterState *state = bk_state_create(fcinfo, sizeof(FilterState), &state_methods);
	const uint8 *cells = bk_bloom_read(filter, &state->shape);

	state->cells = copy_cells(state->header.eoh_context, &state->shape, cells);
	return state;
}

/* The state in argument 0, which may have been flattened on its way here. NULL before any row. */
static inline FilterState *
current_state(FunctionCallInfo fcinfo)
{
	FilterState *state = bk_state_get(fcinfo, &state_methods);

	if (likely(state != NULL) || PG_ARGISNULL(0))
		return state;
	return state_from_filter(fcinfo, PG_GETARG_DATUM(0));
}

/* The slow path of a row: the first of its group, or one that disagrees with the state. */
static pg_noinline FilterState *
admit_row(FunctionCallInfo fcinfo, FilterState *state, BkBloomKind kind, BkKeyType key_type)
{
	if (PG_ARGISNULL(2) || (PG_NARGS() > 3 && PG_ARGISNULL(3)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("bloom filter capacity and error rate must not be null"));

	BkBloomShape shape = bk_bloom_shape(
		kind, PG_GETARG_FLOAT8(2), PG_NARGS() > 3 ? PG_GETARG_FLOAT8(3) : BK_BLOOM_DEFAULT_ERROR);

	bk_bloom_check_size(&shape);
	shape.key_type = key_type;
	if (state == NULL)
	{
		state = bk_state_create(fcinfo, sizeof(FilterState), &state_methods);
		state->shape = shape;
	}
	else /* Rows agree as partial states must, so that every plan gives the same outcome. */
		state->shape = bk_bloom_common_shape(&state->shape, &shape, "aggregate keys into");
	return state;
}

static pg_attribute_always_inline bool
row_agrees(FunctionCallInfo fcinfo, const BkBloomShape *shape, BkKeyType key_type)
{
	if (shape->key_type != key_type || PG_ARGISNULL(2) ||
		PG_GETARG_FLOAT8(2) != (double) shape->capacity)
		return false;
	return PG_NARGS() > 3 ? !PG_ARGISNULL(3) && PG_GETARG_FLOAT8(3) == shape->error
						  : shape->error == BK_BLOOM_DEFAULT_ERROR;
}

/* Takes (state, key, capacity [, error]). */
static pg_attribute_always_inline Datum
add_row(FunctionCallInfo fcinfo, BkBloomKind kind, BkKeyType key_type)
{
	FilterState *state = current_state(fcinfo);

	if (PG_ARGISNULL(1))
		return bk_bloom_return_state(fcinfo, state);
	if (unlikely(state == NULL || !row_agrees(fcinfo, &state->shape, key_type)))
		state = admit_row(fcinfo, state, kind, key_type);
	if (unlikely(state->queued == state->queue_length))
		make_room_in_queue(state);

	uint64 hash = bk_key_hash(key_type, PG_GETARG_DATUM(1));

	state->queue[state->queued++] = hash;
	return bk_expanded_datum(state);
}

BK_KEYED_FUNCTION(bk_bloom_agg_step_bigint, bk_bloom_agg_step_text, bk_bloom_agg_step_uuid,
				  bk_bloom_agg_step_bytea)
{
	return add_row(fcinfo, BK_BLOOM_PLAIN, key_type);
}

BK_KEYED_FUNCTION(bk_counting_bloom_agg_step_bigint, bk_counting_bloom_agg_step_text,
				  bk_counting_bloom_agg_step_uuid, bk_counting_bloom_agg_step_bytea)
{
	return add_row(fcinfo, BK_BLOOM_COUNTING, key_type);
}

static void
merge_filter(BkBloomMerge merge, BkBloomShape *shape, uint8 *cells, Datum filter)
{
	BkBloomShape other;
	const uint8 *other_cells = bk_bloom_read(filter, &other);

	*shape = bk_bloom_common_shape(shape, &other, bk_bloom_merge_verb(merge));
	bk_bloom_merge(merge, cells, cells, other_cells, bk_bloom_cell_bytes(shape));
}

/* Takes (state, filter), as a transition or a combine function. */
static Datum
merge_row(FunctionCallInfo fcinfo, BkBloomMerge merge)
{
	FilterState *state = current_state(fcinfo);

	if (PG_ARGISNULL(1))
		return bk_bloom_return_state(fcinfo, state);
	if (state == NULL)
		return bk_expanded_datum(state_from_filter(fcinfo, PG_GETARG_DATUM(1)));
	drain_queue(state);
	merge_filter(merge, &state->shape, state->cells, PG_GETARG_DATUM(1));
	return bk_expanded_datum(state);
}

BK_FUNCTION(bk_bloom_or_step)
{
	return merge_row(fcinfo, BK_BLOOM_UNITE);
}

BK_FUNCTION(bk_bloom_and_step)
{
	return merge_row(fcinfo, BK_BLOOM_INTERSECT);
}

BK_FUNCTION(bk_counting_bloom_sum_step)
{
	return merge_row(fcinfo, BK_BLOOM_SUM);
}

BK_FUNCTION(bk_bloom_agg_final)
{
	bk_aggregate_context(fcinfo);
	PG_RETURN_BYTEA_P(PG_DETOAST_DATUM_COPY(PG_GETARG_DATUM(0)));
}

/* In a moving window, a summary is a flat filter. */
static void *
copy_summary(const void *summary)
{
	BkBloomShape shape;
	const uint8 *cells = bk_bloom_read(PointerGetDatum(summary), &shape);

	return bk_bloom_make(&shape, cells);
}

static void *
extend_summary(BkBloomMerge merge, bytea *summary, Datum filter)
{
	BkBloomShape shape;

	if (summary == NULL)
		return copy_summary(DatumGetPointer(filter));
	memcpy(&shape, VARDATA(summary), sizeof(shape));
	merge_filter(merge, &shape, bk_bloom_cells(summary), filter);
	memcpy(VARDATA(summary), &shape, sizeof(shape));
	return summary;
}

static void *
unite_summary(void *summary, Datum filter)
{
	return extend_summary(BK_BLOOM_UNITE, summary, filter);
}

static void *
intersect_summary(void *summary, Datum filter)
{
	return extend_summary(BK_BLOOM_INTERSECT, summary, filter);
}

static Datum
join_summaries(FunctionCallInfo fcinfo, BkBloomMerge merge)
{
	void *summaries[2];
	int count = bk_window_summaries(fcinfo, summaries);
	bytea *result = NULL;

	if (count == 0)
		PG_RETURN_NULL();
	for (int i = 0; i < count; i++)
		result = extend_summary(merge, result, PointerGetDatum(summaries[i]));
	PG_RETURN_BYTEA_P(result);
}

BK_FUNCTION(bk_bloom_or_window_step)
{
	static const BkWindowMethods methods = {unite_summary, copy_summary};

	return bk_window_push(fcinfo, &methods);
}

BK_FUNCTION(bk_bloom_and_window_step)
{
	static const BkWindowMethods methods = {intersect_summary, copy_summary};

	return bk_window_push(fcinfo, &methods);
}

BK_FUNCTION(bk_bloom_or_window_final)
{
	return join_summaries(fcinfo, BK_BLOOM_UNITE);
}

BK_FUNCTION(bk_bloom_and_window_final)
{
	return join_summaries(fcinfo, BK_BLOOM_INTERSECT);
}
