/*
 * The aggregates whose state is a filter: those that are given a capacity, and those that combine.
 *
 * Keys wait in a queue and are added a batch at a time, which lets their cache misses overlap. A
 * group that never fills its queue has no cells until it is finished.
 */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "bloom/cells.h"
#include "bloom/filter.h"
#include "bloom/init.h"
#include "bloom/state.h"
#include "common/builder.h"
#include "common/large_result.h"
#include "common/moving_frame.h"
#include "common/pending.h"

#define HASHED_AT_ONCE 1024

/* A filter that outgrows the processor's cache has a long queue, and takes it region by region. */
#define LARGE_FILTER_BYTES ((Size) 4 << 20)
#define SHORT_QUEUE 1024
#define LONGEST_QUEUE ((Size) 1 << 20)

typedef struct FilterState
{
	ExpandedObjectHeader header;
	BkBloomShape shape;
	uint8 *cells; /* NULL stands for zeros */
	BkPending queue;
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
	bk_bloom_add_hashes(&state->shape, cells, 0, state->queue.items, state->queue.count);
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
	if (state->queue.count > SHORT_QUEUE)
		bk_bloom_add_by_region(&state->shape, state->cells, state->queue.items, state->queue.count,
							   state->header.eoh_context);
	else
		bk_bloom_add_hashes(&state->shape, state->cells, 0, state->queue.items, state->queue.count);
	state->queue.count = 0;
}

/* A queue takes at most half the memory of the cells that it puts off. */
static inline uint32
queue_limit(const FilterState *state)
{
	Size bytes = bk_bloom_cell_bytes(&state->shape);

	if (bytes >= LARGE_FILTER_BYTES)
		return Min(LONGEST_QUEUE, pg_prevpower2_64(bytes / 4 / sizeof(uint64)));
	return Min(SHORT_QUEUE, bytes / 2 / sizeof(uint64));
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
	if (shape->key_type != key_type || bk_bloom_is_imported(shape) || PG_ARGISNULL(2) ||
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

	uint64 hash = bk_key_hash(key_type, PG_GETARG_DATUM(1));

	if (bk_pending_add(&state->queue, hash, queue_limit(state), state->header.eoh_context))
		drain_queue(state);
	return bk_state_datum(state);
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
add_rows(Datum datum, const BkRows *rows)
{
	FilterState *state = bk_expanded_get(datum, &state_methods);
	uint64 hashes[HASHED_AT_ONCE];

	for (int done = 0; done < rows->count; done += lengthof(hashes))
	{
		uint32 count = Min((int) lengthof(hashes), rows->count - done);

		bk_hash_keys(state->shape.key_type, rows->columns[0] + done, count, hashes);
		if (state->queue.count + count < queue_limit(state))
			bk_pending_append(&state->queue, hashes, count, state->header.eoh_context);
		else
		{
			drain_queue(state);
			bk_bloom_add_hashes(&state->shape, state->cells, 0, hashes, count);
		}
	}
}

void
bk_bloom_register_sized_builders(void)
{
	static const BkBuilder builders[] = {
		{bk_bloom_agg_step_bigint, 1, add_rows, .is_bulky = true},
		{bk_bloom_agg_step_text, 1, add_rows, .is_bulky = true},
		{bk_bloom_agg_step_uuid, 1, add_rows, .is_bulky = true},
		{bk_bloom_agg_step_bytea, 1, add_rows, .is_bulky = true},
		{bk_counting_bloom_agg_step_bigint, 1, add_rows, .counts_repeats = true, .is_bulky = true},
		{bk_counting_bloom_agg_step_text, 1, add_rows, .counts_repeats = true, .is_bulky = true},
		{bk_counting_bloom_agg_step_uuid, 1, add_rows, .counts_repeats = true, .is_bulky = true},
		{bk_counting_bloom_agg_step_bytea, 1, add_rows, .counts_repeats = true, .is_bulky = true},
	};

	bk_register_builders(builders, lengthof(builders));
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
		return bk_state_datum(state_from_filter(fcinfo, PG_GETARG_DATUM(1)));
	drain_queue(state);
	merge_filter(merge, &state->shape, state->cells, PG_GETARG_DATUM(1));
	return bk_state_datum(state);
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
	return bk_final_result(fcinfo, PointerGetDatum(PG_DETOAST_DATUM_COPY(PG_GETARG_DATUM(0))));
}

/* In a moving frame, a summary is a flat filter. */
static bytea *
copy_filter(Datum filter, MemoryContext memory)
{
	BkBloomShape shape;
	const uint8 *cells = bk_bloom_read(filter, &shape);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	bytea *copy = bk_bloom_make(&shape, cells);

	MemoryContextSwitchTo(caller);
	return copy;
}

static void *
copy_summary(const void *summary, MemoryContext memory)
{
	return copy_filter(PointerGetDatum(summary), memory);
}

static void *
extend_summary(void *summary, Datum filter, int merge, MemoryContext memory)
{
	BkBloomShape shape;

	if (summary == NULL)
		return copy_filter(filter, memory);
	memcpy(&shape, VARDATA(summary), sizeof(shape));
	merge_filter(merge, &shape, bk_bloom_cells(summary), filter);
	memcpy(VARDATA(summary), &shape, sizeof(shape));
	return summary;
}

static Datum
join_summaries(void *first, void *second, int merge)
{
	void *result = copy_summary(first, CurrentMemoryContext);

	if (second != NULL)
		extend_summary(result, PointerGetDatum(second), merge, CurrentMemoryContext);
	return PointerGetDatum(result);
}

static const BkFrameMethods frame_methods = {extend_summary, copy_summary};

BK_FRAME_PUSH(bk_bloom_or_window_step, frame_methods, BK_BLOOM_UNITE);
BK_FRAME_PUSH(bk_bloom_and_window_step, frame_methods, BK_BLOOM_INTERSECT);
BK_FRAME_FINAL(bk_bloom_or_window_final, join_summaries);
BK_FRAME_FINAL(bk_bloom_and_window_final, join_summaries);
