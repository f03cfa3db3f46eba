/*
 * Aggregates of bitsets. The state is a bitset too, expanded, so that it can travel between
 * processes and servers. The functions that take two bitsets are strict: PostgreSQL makes the first
 * input the state, and it is expanded when a second arrives.
 */
#include "prelude.h"

#include "bitset/datum.h"
#include "bitset/init.h"
#include "common/builder.h"
#include "common/large_result.h"
#include "common/moving_frame.h"

/* Past this size a state no longer stays in the processor's nearest caches. */
#define LARGE_STATE_BYTES ((Size) 128 * 1024)
#define MAX_PENDING 64

static pg_noinline BkExpandedBitset *
expand_state(FunctionCallInfo fcinfo)
{
	BkExpandedBitset *state = bk_state_create(fcinfo, sizeof(*state), &bk_bitset_state_methods);

	state->set.memory = state->header.eoh_context;
	if (!PG_ARGISNULL(0))
		bk_bitset_copy(&state->set, bk_bitset_read_all(PG_GETARG_DATUM(0)));
	return state;
}

static inline BkExpandedBitset *
get_state(FunctionCallInfo fcinfo)
{
	BkExpandedBitset *state = bk_state_get(fcinfo, &bk_bitset_state_methods);

	return likely(state != NULL) ? state : expand_state(fcinfo);
}

/* Prefetches the member's byte now and sets it later, so that no row waits for memory. */
static inline void
add_later(BkExpandedBitset *state, uint64 position)
{
	__builtin_prefetch(state->set.bytes + position / 8, 1);
	if (bk_pending_add(&state->pending, position, MAX_PENDING, state->set.memory))
		bk_bitset_flush(state);
}

BK_FUNCTION(bk_bitset_build_trans)
{
	if (PG_ARGISNULL(1))
	{
		bk_aggregate_context(fcinfo);
		return bk_skip_row(fcinfo);
	}

	BkExpandedBitset *state = get_state(fcinfo);
	int64 position = PG_GETARG_INT64(1);

	if (state->set.size > LARGE_STATE_BYTES && (uint64) position / 8 < state->set.size)
		add_later(state, position);
	else
		bk_bitset_add(&state->set, position);
	return bk_state_datum(state);
}

static void
add_rows(Datum state, const BkRows *rows)
{
	BkExpandedBitset *object = bk_expanded_get(state, &bk_bitset_state_methods);

	bk_bitset_add_many(&object->set, (const int64 *) rows->columns[0], rows->count);
}

static void
check_rows(const BkRows *rows)
{
	for (int i = 0; i < rows->count; i++)
		bk_bitset_check_storable(DatumGetInt64(rows->columns[0][i]), NULL);
}

void
bk_bitset_register_builder(void)
{
	static const BkBuilder builder = {bk_bitset_build_trans, 1, add_rows, .is_bulky = true,
									  .check_rows = check_rows};

	bk_register_builders(&builder, 1);
}

static Datum
accumulate(FunctionCallInfo fcinfo, BkBitOp op)
{
	BkExpandedBitset *state = get_state(fcinfo);
	BkBitset *set = bk_bitset_flush(state);

	bk_bitset_update(set, op, bk_bitset_read_operand(set, op, PG_GETARG_DATUM(1)));
	return bk_state_datum(state);
}

BK_FUNCTION(bk_bitset_and_trans)
{
	return accumulate(fcinfo, BK_BIT_AND);
}

BK_FUNCTION(bk_bitset_or_trans)
{
	return accumulate(fcinfo, BK_BIT_OR);
}

BK_FUNCTION(bk_bitset_xor_trans)
{
	return accumulate(fcinfo, BK_BIT_XOR);
}

BK_FUNCTION(bk_bitset_final)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_BYTEA_P(bk_bitset_flatten((BkBits){0}));

	BkExpandedBitset *state = bk_expanded_get(PG_GETARG_DATUM(0), &bk_bitset_state_methods);

	if (state == NULL)
		return PG_GETARG_DATUM(0);
	return bk_final_result(
		fcinfo, PointerGetDatum(bk_bitset_flatten(bk_bitset_bits(bk_bitset_flush(state)))));
}

/* Moving mode for AND and OR, whose summaries are BkBitsets. XOR is its own inverse. */

static BkBitset *
new_summary(BkBits bits, MemoryContext memory)
{
	BkBitset *summary = MemoryContextAlloc(memory, sizeof(*summary));

	*summary = (BkBitset){.memory = memory};
	bk_bitset_copy(summary, bits);
	return summary;
}

static void *
copy_summary(const void *summary, MemoryContext memory)
{
	return new_summary(bk_bitset_bits(summary), memory);
}

static void *
add_to_summary(void *summary, Datum input, int op, MemoryContext memory)
{
	if (summary == NULL)
		return new_summary(bk_bitset_read_all(input), memory);
	bk_bitset_update(summary, op, bk_bitset_read_operand(summary, op, input));
	return summary;
}

static Datum
join_summaries(void *first, void *second, int op)
{
	if (second == NULL)
		PG_RETURN_BYTEA_P(bk_bitset_flatten(bk_bitset_bits(first)));

	BkExpandedBitset *result = bk_bitset_result();

	bk_bitset_assign(&result->set, op, bk_bitset_bits(first), bk_bitset_bits(second));
	return bk_result_datum(result);
}

static const BkFrameMethods frame_methods = {add_to_summary, copy_summary};

BK_FRAME_PUSH(bk_bitset_and_window_push, frame_methods, BK_BIT_AND);
BK_FRAME_PUSH(bk_bitset_or_window_push, frame_methods, BK_BIT_OR);
BK_FRAME_FINAL(bk_bitset_and_window_final, join_summaries);
BK_FRAME_FINAL(bk_bitset_or_window_final, join_summaries);
