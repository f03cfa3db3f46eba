/*
 * hll_add_agg and hll_union_agg. Their state is an expanded hll, so that a partial state is a value
 * like any other. The same functions serve postgresql-hll's support functions over internal, where
 * the pointer is that same datum.
 */
#include "prelude.h"

#include "common/builder.h"
#include "common/moving_frame.h"
#include "hll/datum.h"
#include "hll/init.h"
#include "hll/settings.h"

static inline Datum
add_hashval(FunctionCallInfo fcinfo, BkHllState *state)
{
	return unlikely(PG_ARGISNULL(1)) ? bk_state_datum(state)
									 : bk_hll_state_add(state, PG_GETARG_INT64(1));
}

static pg_noinline Datum
add_first_hashval(FunctionCallInfo fcinfo)
{
	BkHllState *state = bk_hll_first_state(fcinfo, bk_hll_shape_from_arguments(fcinfo, 2));

	bk_hll_check_takes_hashvals(&state->sketch.shape);
	return add_hashval(fcinfo, state);
}

BK_FUNCTION(bk_hll_add_step)
{
	BkHllState *state = bk_hll_running_state(fcinfo);

	return likely(state != NULL) ? add_hashval(fcinfo, state) : add_first_hashval(fcinfo);
}

static void
add_hashval_rows(Datum state, const BkRows *rows)
{
	bk_hll_state_add_many(bk_expanded_get(state, &bk_hll_state_methods),
						  (const uint64 *) rows->columns[0], rows->count);
}

void
bk_hll_register_hashval_builder(void)
{
	static const BkBuilder builder = {bk_hll_add_step, 1, .add_rows = add_hashval_rows};

	bk_register_builders(&builder, 1);
}

static BkHllState *
state_from_value(FunctionCallInfo fcinfo, Datum value)
{
	BkHllState *state = bk_state_create(fcinfo, sizeof(BkHllState), &bk_hll_state_methods);

	state->sketch = bk_hll_copy_datum(value, state->header.eoh_context);
	return state;
}

/* Also the combine function of every aggregate. */
BK_FUNCTION(bk_hll_union_step)
{
	BkHllState *state = bk_hll_running_state(fcinfo);

	if (state == NULL && !PG_ARGISNULL(0))
		state = state_from_value(fcinfo, PG_GETARG_DATUM(0));
	if (!PG_ARGISNULL(1))
	{
		if (state == NULL)
			state = state_from_value(fcinfo, PG_GETARG_DATUM(1));
		else
			bk_hll_merge_datum(bk_hll_state_flush(state), PG_GETARG_DATUM(1));
	}
	if (state == NULL)
		PG_RETURN_NULL();
	return bk_state_datum(state);
}

/* A flat copy. The state stays usable, as a window needs. */
BK_FUNCTION(bk_hll_final)
{
	BkHllState *state = bk_expanded_get(PG_GETARG_DATUM(0), &bk_hll_state_methods);
	BkHll scratch;

	if (state == NULL)
		PG_RETURN_BYTEA_P(PG_GETARG_BYTEA_P_COPY(0));
	return bk_hll_flatten(bk_hll_state_read(state, &scratch));
}

/* The union of a stretch of a moving frame. */
typedef struct Summary
{
	BkHll sketch;

	/*
	 * Another writer may store a version-1 value with more hashes than its threshold. A union keeps
	 * such a value exact only if it comes first, whereas summaries are united in any order.
	 */
	bool depends_on_order;
} Summary;

static void *
add_to_summary(void *existing, Datum value, pg_attribute_unused() int variant, MemoryContext memory)
{
	Summary *summary = existing;
	BkHllInput input = bk_hll_open(value);
	const BkHllShape *shape = bk_hll_input_shape(&input);
	uint32 count = input.expanded != NULL ? input.expanded->count : input.header.count;

	if (summary == NULL)
	{
		summary = MemoryContextAlloc(memory, sizeof(Summary));
		*summary = (Summary){.sketch = bk_hll_empty(*shape, memory)};
	}
	bk_hll_merge_input(&summary->sketch, &input);
	summary->depends_on_order |=
		bk_hll_input_type(&input) == BK_HLL_EXPLICIT && count > bk_hll_threshold(shape);
	return summary;
}

static void *
copy_summary(const void *existing, MemoryContext memory)
{
	const Summary *summary = existing;
	Summary *copy = MemoryContextAlloc(memory, sizeof(Summary));

	*copy = (Summary){bk_hll_copy(&summary->sketch, memory), summary->depends_on_order};
	return copy;
}

static Datum
unite_summaries(void *first, void *second, pg_attribute_unused() int variant)
{
	BkHll frame = bk_hll_copy(&((Summary *) first)->sketch, CurrentMemoryContext);

	if (second != NULL)
		bk_hll_merge(&frame, &((Summary *) second)->sketch);
	return bk_hll_flatten(&frame);
}

static const BkFrameMethods frame_methods = {add_to_summary, copy_summary};

BK_FRAME_PUSH(bk_hll_window_push, frame_methods, 0);
BK_FRAME_FINAL(bk_hll_window_final, unite_summaries);

/* Returning NULL makes PostgreSQL unite the frame anew, in order. */
BK_FUNCTION(bk_hll_window_pop)
{
	void *summaries[2];

	for (int i = bk_frame_summaries(fcinfo, summaries); i > 0; i--)
		if (((Summary *) summaries[i - 1])->depends_on_order)
			PG_RETURN_NULL();
	return bk_frame_pop(fcinfo);
}
