/*
 * The aggregates that build a bitmap or fold many into one, and their moving mode.
 *
 * The state is of the bitmap's own type, so that parallel workers and Citus can send it, and the
 * transition function of a fold is its combine function too.
 */
#include "prelude.h"

#include "common/value.h"
#include "common/moving_frame.h"
#include "roaring/sql/datum.h"
#include "roaring/core/accumulator.h"
#include "roaring/format/format.h"

typedef struct State
{
	ExpandedObjectHeader header;
	BkAccumulator fold;
	BkWidth width;
} State;

static Size
state_flat_size(ExpandedObjectHeader *header)
{
	State *state = (State *) header;
	BkSet view = bk_accumulator_view(&state->fold);
	Size size = bk_set_measure(&view, state->width, BK_FORMS_SMALLEST);

	bk_check_size(bk_width_type_name(state->width), (double) size, NULL, NULL);
	return VARHDRSZ + size;
}

static void
state_flatten(ExpandedObjectHeader *header, void *flat, Size size)
{
	State *state = (State *) header;
	BkSet view = bk_accumulator_view(&state->fold);

	SET_VARSIZE(flat, size);
	bk_set_measure(&view, state->width, BK_FORMS_SMALLEST);
	bk_set_write(&view, state->width, VARDATA(flat));
}

static const ExpandedObjectMethods state_methods = {state_flat_size, state_flatten};

/* Argument 0 may be an ordinary bitmap, in a user's own aggregate that has an initial value. */
static pg_noinline State *
create_state(FunctionCallInfo fcinfo, BkSetOp op, BkWidth width)
{
	State *state = bk_state_create(fcinfo, sizeof(State), &state_methods);
	MemoryContext caller = MemoryContextSwitchTo(state->header.eoh_context);

	state->width = width;
	bk_accumulator_init(&state->fold, op);
	MemoryContextSwitchTo(caller);
	if (!PG_ARGISNULL(0))
		bk_accumulator_add(&state->fold, BK_GETARG_SET(0));
	return state;
}

static inline State *
get_state(FunctionCallInfo fcinfo, BkSetOp op, BkWidth width)
{
	State *state = bk_state_get(fcinfo, &state_methods);

	return likely(state != NULL) ? state : create_state(fcinfo, op, width);
}

BK_ROARING_FUNCTION(bk_rb_build_trans, bk_rb64_build_trans)
{
	if (PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);

	State *state = get_state(fcinfo, BK_OR, width);

	bk_accumulator_add_member(&state->fold, bk_checked_member((int64) PG_GETARG_DATUM(1), width));
	return bk_expanded_datum(state);
}

static void
fold_datum(BkAccumulator *fold, Datum bitmap, BkWidth width)
{
	if (!bk_accumulator_is_final(fold))
		bk_accumulator_add(fold, bk_roaring_set(bitmap, width));
}

static Datum
fold_transition(FunctionCallInfo fcinfo, BkSetOp op, BkWidth width)
{
	if (PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);

	State *state = get_state(fcinfo, op, width);

	fold_datum(&state->fold, PG_GETARG_DATUM(1), width);
	return bk_expanded_datum(state);
}

static BkSet
final_view(FunctionCallInfo fcinfo, BkWidth width)
{
	State *state = bk_expanded_get(PG_GETARG_DATUM(0), &state_methods);

	return state != NULL ? bk_accumulator_view(&state->fold) : *BK_GETARG_SET(0);
}

BK_ROARING_FUNCTION(bk_rb_agg_final, bk_rb64_agg_final)
{
	BkSet view = final_view(fcinfo, width);

	PG_RETURN_POINTER(bk_set_flatten(&view, width, BK_FORMS_SMALLEST));
}

BK_ROARING_FUNCTION(bk_rb_agg_cardinality_final, bk_rb64_agg_cardinality_final)
{
	BkSet view = final_view(fcinfo, width);

	PG_RETURN_INT64(bk_set_count(&view));
}

/* In a moving frame, each summary is a fold. */

static BkAccumulator *
new_summary(BkSetOp op)
{
	BkAccumulator *fold = palloc(sizeof(BkAccumulator));

	bk_accumulator_init(fold, op);
	return fold;
}

/* Views of the input must not pile up in the summary's memory, which lasts many rows. */
static void *
add_to_summary(BkAccumulator *fold, Datum bitmap, BkSetOp op, BkWidth width)
{
	fold = fold != NULL ? fold : new_summary(op);

	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit window input", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	fold_datum(fold, bitmap, width);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return fold;
}

static void *
copy_summary(const void *summary)
{
	BkAccumulator *original = (BkAccumulator *) summary;
	BkAccumulator *copy = new_summary(original->op);
	BkSet view = bk_accumulator_view(original);

	bk_accumulator_add(copy, &view);
	return copy;
}

#define FOLD_AGGREGATE(name, op)                                                                   \
	BK_ROARING_FUNCTION(bk_rb_##name##_trans, bk_rb64_##name##_trans)                              \
	{                                                                                              \
		return fold_transition(fcinfo, op, width);                                                 \
	}                                                                                              \
	static void *name##_add32(void *summary, Datum bitmap)                                         \
	{                                                                                              \
		return add_to_summary(summary, bitmap, op, BK_WIDTH_32);                                   \
	}                                                                                              \
	static void *name##_add64(void *summary, Datum bitmap)                                         \
	{                                                                                              \
		return add_to_summary(summary, bitmap, op, BK_WIDTH_64);                                   \
	}                                                                                              \
	BK_ROARING_FUNCTION(bk_rb_##name##_window_push, bk_rb64_##name##_window_push)                  \
	{                                                                                              \
		static const BkWindowMethods methods[] = {{name##_add32, copy_summary},                    \
												  {name##_add64, copy_summary}};                   \
		return bk_window_push(fcinfo, &methods[width]);                                            \
	}                                                                                              \
	extern int no_such_variable

FOLD_AGGREGATE(and, BK_AND);
FOLD_AGGREGATE(or, BK_OR);
FOLD_AGGREGATE(xor, BK_XOR);

static Datum
window_result(FunctionCallInfo fcinfo, BkWidth width, bool count_only)
{
	void *summaries[2];
	int count = bk_window_summaries(fcinfo, summaries);

	if (count == 0)
		PG_RETURN_NULL();

	BkSetOp op = ((BkAccumulator *) summaries[0])->op;
	BkSet view = bk_accumulator_view(summaries[0]);

	if (count == 2)
	{
		BkSet other = bk_accumulator_view(summaries[1]);

		if (count_only)
			PG_RETURN_INT64(bk_set_combined_count(op, &view, &other));
		view = bk_set_combine(op, &view, &other);
	}
	if (count_only)
		PG_RETURN_INT64(bk_set_count(&view));
	PG_RETURN_POINTER(bk_set_flatten(&view, width, BK_FORMS_SMALLEST));
}

BK_ROARING_FUNCTION(bk_rb_window_final, bk_rb64_window_final)
{
	return window_result(fcinfo, width, false);
}

BK_ROARING_FUNCTION(bk_rb_window_cardinality_final, bk_rb64_window_cardinality_final)
{
	return window_result(fcinfo, width, true);
}
