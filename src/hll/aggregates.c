/*
 * The aggregates. Their state is an expanded hll, so that a partial state is a value like any
 * other. The same functions serve postgresql-hll's support functions over internal, where the
 * pointer is that same datum.
 */
#include "prelude.h"

#include "common/moving_frame.h"
#include "hll/datum.h"
#include "hll/redis.h"
#include "hll/settings.h"

static inline BkHllState *
running_state(FunctionCallInfo fcinfo)
{
	return bk_state_get(fcinfo, &bk_hll_state_methods);
}

static BkHllState *
new_state(FunctionCallInfo fcinfo)
{
	return bk_state_create(fcinfo, sizeof(BkHllState), &bk_hll_state_methods);
}

static BkHllState *
state_from_value(FunctionCallInfo fcinfo, Datum value)
{
	BkHllState *state = new_state(fcinfo);

	state->sketch = bk_hll_copy_datum(value, state->header.eoh_context);
	return state;
}

/* The state at a group's first row: empty, unless the aggregate was given an initial value. */
static BkHllState *
first_state(FunctionCallInfo fcinfo, BkHllShape shape)
{
	BkHllState *state = new_state(fcinfo);

	state->sketch = bk_hll_empty(shape, state->header.eoh_context);
	if (!PG_ARGISNULL(0))
		bk_hll_merge_datum(&state->sketch, PG_GETARG_DATUM(0));
	return state;
}

/* What is rare ends a transition function in a tail call, so that a usual row needs no frame. */
static pg_noinline Datum
add_batch(BkHllState *state)
{
	bk_hll_state_sketch(state);
	return bk_expanded_datum(state);
}

static inline Datum
add_to_batch(BkHllState *state, uint64 hash)
{
	state->batch[state->waiting++] = hash;
	return likely(state->waiting < BK_HLL_BATCH) ? bk_expanded_datum(state) : add_batch(state);
}

static inline Datum
add_hashval(FunctionCallInfo fcinfo, BkHllState *state)
{
	return unlikely(PG_ARGISNULL(1)) ? bk_expanded_datum(state)
									 : add_to_batch(state, PG_GETARG_INT64(1));
}

static pg_noinline Datum
add_first_hashval(FunctionCallInfo fcinfo)
{
	BkHllState *state = first_state(fcinfo, bk_hll_shape_from_arguments(fcinfo, 2));

	bk_hll_check_takes_hashvals(&state->sketch.shape);
	return add_hashval(fcinfo, state);
}

BK_FUNCTION(bk_hll_add_step)
{
	BkHllState *state = running_state(fcinfo);

	return likely(state != NULL) ? add_hashval(fcinfo, state) : add_first_hashval(fcinfo);
}

/* Makes a state, which may not exist yet, ready for a row's key and precision. */
static pg_noinline BkHllState *
prepare_native_state(FunctionCallInfo fcinfo, BkHllState *state, BkHash hash, BkKeyType key_type)
{
	if (PG_NARGS() > 2 && PG_ARGISNULL(2))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("log2m must not be null"));

	bool has_key = !PG_ARGISNULL(1);
	BkHllShape shape =
		bk_hll_native_shape(PG_NARGS() > 2 ? PG_GETARG_INT32(2) : BK_HLL_DEFAULT_LOG2M, hash,
							has_key || hash == BK_HASH_REDIS ? key_type : BK_KEY_NONE);

	if (state == NULL)
		state = first_state(fcinfo, shape);

	/* As a union with the row's own sketch: rows that differ in log2m give the smallest. */
	bk_hll_begin_merge(bk_hll_state_sketch(state), &shape,
					   has_key ? BK_HLL_EXPLICIT : BK_HLL_EMPTY);
	return state;
}

BK_KEYED_FUNCTION(bk_hll_agg_step_bigint, bk_hll_agg_step_text, bk_hll_agg_step_uuid,
				  bk_hll_agg_step_bytea)
{
	BkHllState *state = running_state(fcinfo);

	if (unlikely(state == NULL || state->sketch.shape.key_type != key_type ||
				 (PG_NARGS() > 2 &&
				  (PG_ARGISNULL(2) || PG_GETARG_INT32(2) != state->sketch.shape.log2m))))
		state = prepare_native_state(fcinfo, state, BK_HASH_XXH3, key_type);
	if (PG_ARGISNULL(1))
		return bk_expanded_datum(state);
	return add_to_batch(state, bk_key_hash(key_type, PG_GETARG_DATUM(1)));
}

BK_FUNCTION(bk_hll_redis_step)
{
	BkHllState *state = running_state(fcinfo);

	if (unlikely(state == NULL || state->sketch.shape.hash != BK_HASH_REDIS))
		state = prepare_native_state(fcinfo, state, BK_HASH_REDIS, BK_KEY_TEXT);
	if (PG_ARGISNULL(1))
		return bk_expanded_datum(state);
	return add_to_batch(state, bk_hll_redis_hash(PG_GETARG_DATUM(1)));
}

/* Also the combine function of every aggregate. */
BK_FUNCTION(bk_hll_union_step)
{
	BkHllState *state = running_state(fcinfo);

	if (state == NULL && !PG_ARGISNULL(0))
		state = state_from_value(fcinfo, PG_GETARG_DATUM(0));
	if (!PG_ARGISNULL(1))
	{
		if (state == NULL)
			state = state_from_value(fcinfo, PG_GETARG_DATUM(1));
		else
			bk_hll_merge_datum(bk_hll_state_sketch(state), PG_GETARG_DATUM(1));
	}
	if (state == NULL)
		PG_RETURN_NULL();
	return bk_expanded_datum(state);
}

/* A flat copy, which leaves the state as it is. */
BK_FUNCTION(bk_hll_final)
{
	PG_RETURN_BYTEA_P(PG_GETARG_BYTEA_P_COPY(0));
}

/* The union of a stretch of a moving frame. */
typedef struct Summary
{
	BkHll sketch;

	/*
	 * A version-1 value that is exact above its threshold stays so only if it comes first, and the
	 * queue unites in any order.
	 */
	bool depends_on_order;
} Summary;

static void *
add_to_summary(void *existing, Datum input)
{
	Summary *summary = existing;
	BkHll sketch = bk_hll_copy_datum(input, CurrentMemoryContext);
	bool above_threshold =
		sketch.type == BK_HLL_EXPLICIT && sketch.count > bk_hll_threshold(&sketch.shape);

	if (summary == NULL)
	{
		summary = palloc(sizeof(Summary));
		*summary = (Summary){sketch, above_threshold};
		return summary;
	}
	bk_hll_merge(&summary->sketch, &sketch);
	bk_hll_clear(&sketch);
	summary->depends_on_order |= above_threshold;
	return summary;
}

static void *
copy_summary(const void *existing)
{
	const Summary *summary = existing;
	Summary *copy = palloc(sizeof(Summary));

	*copy =
		(Summary){bk_hll_copy(&summary->sketch, CurrentMemoryContext), summary->depends_on_order};
	return copy;
}

BK_FUNCTION(bk_hll_window_push)
{
	static const BkWindowMethods methods = {add_to_summary, copy_summary};

	return bk_window_push(fcinfo, &methods);
}

BK_EXPORT(extern Datum bk_window_pop(PG_FUNCTION_ARGS));

/* NULL makes PostgreSQL unite the frame anew, in order. */
BK_FUNCTION(bk_hll_window_pop)
{
	void *summaries[2];

	for (int i = bk_window_summaries(fcinfo, summaries); i > 0; i--)
		if (((Summary *) summaries[i - 1])->depends_on_order)
			PG_RETURN_NULL();
	return bk_window_pop(fcinfo);
}

BK_FUNCTION(bk_hll_window_final)
{
	void *summaries[2];
	int count = bk_window_summaries(fcinfo, summaries);

	if (count == 0)
		PG_RETURN_NULL();

	BkHll frame = bk_hll_copy(&((Summary *) summaries[0])->sketch, CurrentMemoryContext);

	if (count == 2)
		bk_hll_merge(&frame, &((Summary *) summaries[1])->sketch);
	return bk_hll_flatten(&frame);
}
