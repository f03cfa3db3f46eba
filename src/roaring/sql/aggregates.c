/*
 * The aggregates that build a bitmap from members or combine many bitmaps into one.
 *
 * The state is of the bitmap's own type, so that parallel workers and Citus can send it. A
 * transition function that takes bitmaps is therefore its own combine function.
 */
#include "prelude.h"

#include "common/builder.h"
#include "common/large_result.h"
#include "common/value.h"
#include "roaring/core/accumulator.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"
#include "roaring/sql/registration.h"

/* How many members of a batch are narrowed to 32 bits at a time. */
#define NARROWED_BATCH 1024

typedef struct State
{
	ExpandedObjectHeader header;
	BkAccumulator accumulator;
	BkWidth width;
} State;

static Size
state_flat_size(ExpandedObjectHeader *header)
{
	State *state = (State *) header;
	BkSet view = bk_accumulator_view(&state->accumulator);
	Size size = bk_set_measure(&view, state->width, BK_FORMS_SMALLEST);

	bk_check_size(bk_width_type_name(state->width), (double) size, NULL, NULL);
	return VARHDRSZ + size;
}

static void
state_flatten(ExpandedObjectHeader *header, void *flat, Size size)
{
	State *state = (State *) header;
	BkSet view = bk_accumulator_view(&state->accumulator);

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
	bk_accumulator_init(&state->accumulator, op);
	MemoryContextSwitchTo(caller);
	if (!PG_ARGISNULL(0))
		bk_accumulator_add(&state->accumulator, BK_GETARG_SET(0));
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

	int64 number = width == BK_WIDTH_32 ? bk_integer_argument(fcinfo, 1) : PG_GETARG_INT64(1);
	State *state = get_state(fcinfo, BK_OR, width);

	bk_accumulator_add_member(&state->accumulator, bk_checked_member(number, width));
	return bk_state_datum(state);
}

static void
add_wide_rows(Datum state, const BkRows *rows)
{
	State *own = bk_expanded_get(state, &state_methods);

	bk_accumulator_add_members(&own->accumulator, (const uint64 *) rows->columns[0], rows->count);
}

static void
add_narrow_rows(Datum state, const BkRows *rows)
{
	const Datum *numbers = rows->columns[0];
	uint64 all_bits = 0;

	for (int row = 0; row < rows->count; row++)
		all_bits |= numbers[row];

	/* Ids are seldom negative, and the others are members as they stand. */
	if (all_bits <= PG_INT32_MAX)
	{
		add_wide_rows(state, rows);
		return;
	}
	for (int done = 0; done < rows->count; done += NARROWED_BATCH)
	{
		Datum members[NARROWED_BATCH];
		BkRows batch = {{members}, Min(NARROWED_BATCH, rows->count - done)};

		for (int i = 0; i < batch.count; i++)
			members[i] = bk_checked_member(DatumGetInt64(numbers[done + i]), BK_WIDTH_32);
		add_wide_rows(state, &batch);
	}
}

void
bk_roaring_register_builders(void)
{
	static const BkBuilder builders[] = {
		{.transition = bk_rb_build_trans,
		 .columns = 1,
		 .add_rows = add_narrow_rows,
		 .ids = BK_IDS_SET},
		{.transition = bk_rb64_build_trans,
		 .columns = 1,
		 .add_rows = add_wide_rows,
		 .ids = BK_IDS_SET,
		 .has_wide_ids = true},
	};

	bk_register_builders(builders, lengthof(builders));
}

static Datum
add_bitmap(FunctionCallInfo fcinfo, BkSetOp op, BkWidth width)
{
	if (PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);

	State *state = get_state(fcinfo, op, width);

	if (!bk_accumulator_is_final(&state->accumulator))
		bk_accumulator_add(&state->accumulator, BK_GETARG_SET(1));
	return bk_state_datum(state);
}

BK_ROARING_FUNCTION(bk_rb_and_trans, bk_rb64_and_trans)
{
	return add_bitmap(fcinfo, BK_AND, width);
}

BK_ROARING_FUNCTION(bk_rb_or_trans, bk_rb64_or_trans)
{
	return add_bitmap(fcinfo, BK_OR, width);
}

BK_ROARING_FUNCTION(bk_rb_xor_trans, bk_rb64_xor_trans)
{
	return add_bitmap(fcinfo, BK_XOR, width);
}

/* The peer's aggregates have strict final functions, and so give NULL for no rows. */
static BkSet
final_view(FunctionCallInfo fcinfo, BkWidth width)
{
	if (PG_ARGISNULL(0))
		return (BkSet){0};

	State *state = bk_expanded_get(PG_GETARG_DATUM(0), &state_methods);

	return state != NULL ? bk_accumulator_view(&state->accumulator) : *BK_GETARG_SET(0);
}

BK_ROARING_FUNCTION(bk_rb_agg_final, bk_rb64_agg_final)
{
	BkSet view = final_view(fcinfo, width);

	return bk_final_result(fcinfo,
						   PointerGetDatum(bk_set_flatten(&view, width, BK_FORMS_SMALLEST)));
}

BK_ROARING_FUNCTION(bk_rb_agg_cardinality_final, bk_rb64_agg_cardinality_final)
{
	BkSet view = final_view(fcinfo, width);

	PG_RETURN_INT64(bk_set_count(&view));
}
