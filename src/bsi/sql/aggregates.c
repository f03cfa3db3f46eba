/*
 * The aggregates that make a bit-sliced index. Their state is a bsi_partial, in which sums may pass
 * bigint, so that neither the order of the rows nor their division among workers changes the
 * outcome.
 */
#include "prelude.h"

#include "bsi/core/accumulator.h"
#include "bsi/sql/aggregates.h"
#include "bsi/sql/datum.h"
#include "common/builder.h"
#include "common/large_result.h"
#include "common/value.h"
#include "roaring/sql/datum.h"

typedef struct State
{
	ExpandedObjectHeader header;
	BkBsiAccumulator accumulator;
} State;

static Size
state_flat_size(ExpandedObjectHeader *header)
{
	return VARHDRSZ + bk_bsi_accumulator_view(&((State *) header)->accumulator).size;
}

static void
state_flatten(ExpandedObjectHeader *header, void *flat, Size size)
{
	SET_VARSIZE(flat, size);
	bk_copy_bytes(VARDATA(flat), bk_bsi_accumulator_view(&((State *) header)->accumulator).data,
				  size - VARHDRSZ);
}

static const ExpandedObjectMethods state_methods = {state_flat_size, state_flatten};

/* A running state is read where it is, without flattening it first. */
static BkBsi
read_partial(Datum datum)
{
	State *state = bk_expanded_get(datum, &state_methods);

	return state != NULL ? bk_bsi_accumulator_view(&state->accumulator) : bk_bsi_read(datum);
}

/* One type holds the states of both widths, so a direct call can bring the wrong one. */
static void
check_width(const BkBsi *partial, BkWidth width)
{
	if (partial->width != width)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot use a partial %s value as a %s value",
					   bk_bsi_type_name(partial->width), bk_bsi_type_name(width)));
}

static void
add_partial(State *state, const BkBsi *partial)
{
	check_width(partial, state->accumulator.width);
	bk_bsi_accumulator_add(&state->accumulator, partial);
}

/* Argument 0 may be a flat value: an initial one, or a state that was sent from elsewhere. */
static pg_noinline State *
create_state(FunctionCallInfo fcinfo, BkBsiOp op, BkWidth width)
{
	State *state = bk_state_create(fcinfo, sizeof(State), &state_methods);

	bk_bsi_accumulator_init(&state->accumulator, op, width, state->header.eoh_context);
	if (!PG_ARGISNULL(0))
	{
		BkBsi initial = read_partial(PG_GETARG_DATUM(0));

		add_partial(state, &initial);
	}
	return state;
}

static inline State *
get_state(FunctionCallInfo fcinfo, BkBsiOp op, BkWidth width)
{
	State *state = bk_state_get(fcinfo, &state_methods);

	return likely(state != NULL) ? state : create_state(fcinfo, op, width);
}

/* From rows */

static pg_attribute_always_inline Datum
add_row(FunctionCallInfo fcinfo, BkBsiOp op, BkWidth width, bool has_value)
{
	if (PG_ARGISNULL(1) || (has_value && PG_ARGISNULL(2)))
		return bk_skip_row(fcinfo);

	State *state = get_state(fcinfo, op, width);

	bk_bsi_accumulator_add_row(&state->accumulator,
							   bk_bsi_checked_member(PG_GETARG_INT64(1), width),
							   has_value ? PG_GETARG_INT64(2) : 1);
	return bk_state_datum(state);
}

BK_ROARING_FUNCTION(bk_bsi_sum_trans, bk_bsi64_sum_trans)
{
	return add_row(fcinfo, BK_BSI_PLUS, width, true);
}

BK_ROARING_FUNCTION(bk_bsi_min_trans, bk_bsi64_min_trans)
{
	return add_row(fcinfo, BK_BSI_LEAST, width, true);
}

BK_ROARING_FUNCTION(bk_bsi_max_trans, bk_bsi64_max_trans)
{
	return add_row(fcinfo, BK_BSI_GREATEST, width, true);
}

BK_ROARING_FUNCTION(bk_bsi_count_trans, bk_bsi64_count_trans)
{
	return add_row(fcinfo, BK_BSI_PLUS, width, false);
}

static pg_attribute_always_inline void
add_batch(Datum state, const BkRows *batch, bool has_value)
{
	BkBsiAccumulator *accumulator = &((State *) DatumGetEOHP(state))->accumulator;
	BkWidth width = accumulator->width;
	BkBsiRow *rows = bk_bsi_accumulator_reserve(accumulator, batch->count);

	for (int i = 0; i < batch->count; i++)
		rows[i] = (BkBsiRow){bk_bsi_checked_member(DatumGetInt64(batch->columns[0][i]), width),
							 has_value ? DatumGetInt64(batch->columns[1][i]) : 1};
	accumulator->row_count += batch->count;
}

static void
add_pairs(Datum state, const BkRows *batch)
{
	add_batch(state, batch, true);
}

static void
add_ids(Datum state, const BkRows *batch)
{
	add_batch(state, batch, false);
}

void
bk_bsi_register_builders(void)
{
	static const BkBuilder builders[] = {
		{bk_bsi_sum_trans, 2, add_pairs, BK_IDS_SUMMED, .counts_repeats = true},
		{bk_bsi64_sum_trans, 2, add_pairs, BK_IDS_SUMMED, true, .counts_repeats = true},
		{bk_bsi_count_trans, 1, add_ids, BK_IDS_COUNTED, .counts_repeats = true},
		{bk_bsi64_count_trans, 1, add_ids, BK_IDS_COUNTED, true, .counts_repeats = true},
		{bk_bsi_min_trans, 2, add_pairs, .ids = BK_IDS_MAPPED},
		{bk_bsi64_min_trans, 2, add_pairs, BK_IDS_MAPPED, .has_wide_ids = true},
		{bk_bsi_max_trans, 2, add_pairs, .ids = BK_IDS_MAPPED},
		{bk_bsi64_max_trans, 2, add_pairs, BK_IDS_MAPPED, .has_wide_ids = true},
	};

	bk_register_builders(builders, lengthof(builders));
}

/* From bitmaps, indexes and other states */

BK_ROARING_FUNCTION(bk_bsi_tally_trans, bk_bsi64_tally_trans)
{
	if (PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);

	State *state = get_state(fcinfo, BK_BSI_PLUS, width);

	bk_bsi_accumulator_add_set(&state->accumulator, BK_GETARG_SET(1));
	return bk_state_datum(state);
}

static Datum
add_index(FunctionCallInfo fcinfo, BkBsiOp op)
{
	if (PG_ARGISNULL(1))
		return bk_skip_row(fcinfo);

	BkBsi input = read_partial(PG_GETARG_DATUM(1));
	State *state = get_state(fcinfo, op, input.width);

	add_partial(state, &input);
	return bk_state_datum(state);
}

BK_FUNCTION(bk_bsi_sum_combine)
{
	return add_index(fcinfo, BK_BSI_PLUS);
}

BK_FUNCTION(bk_bsi_min_combine)
{
	return add_index(fcinfo, BK_BSI_LEAST);
}

BK_FUNCTION(bk_bsi_max_combine)
{
	return add_index(fcinfo, BK_BSI_GREATEST);
}

BK_ROARING_FUNCTION(bk_bsi_agg_final, bk_bsi64_agg_final)
{
	BkBsi partial = PG_ARGISNULL(0) ? bk_bsi_empty(width) : read_partial(PG_GETARG_DATUM(0));

	check_width(&partial, width);
	return bk_final_result(fcinfo, bk_bsi_result(&partial));
}
