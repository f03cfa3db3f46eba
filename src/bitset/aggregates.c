/*
 * Aggregates of bitsets. The state is a bitset too, expanded, so that it can travel between
 * processes and servers. The functions that take two bitsets are strict: PostgreSQL makes the first
 * input the state, and it is expanded when a second arrives.
 */
#include "prelude.h"

#include "bitset/datum.h"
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

/* Asks for the member's byte now and sets it later, so that no row waits for memory. */
static inline void
add_later(BkExpandedBitset *state, uint32 position)
{
	if (unlikely(state->pending == NULL))
		state->pending = MemoryContextAlloc(state->set.memory, MAX_PENDING * sizeof(uint32));
	if (state->pending_count == MAX_PENDING)
		bk_bitset_settle(state);
	__builtin_prefetch(state->set.bytes + position / 8, 1);
	state->pending[state->pending_count++] = position;
}

BK_FUNCTION(bk_bitset_build_trans)
{
	if (PG_ARGISNULL(1))
	{
		bk_aggregate_context(fcinfo);
		fcinfo->isnull = PG_ARGISNULL(0);
		return PG_GETARG_DATUM(0);
	}

	BkExpandedBitset *state = get_state(fcinfo);
	int64 position = PG_GETARG_INT64(1);

	if (state->set.size > LARGE_STATE_BYTES && (uint64) position / 8 < state->set.size)
		add_later(state, (uint32) position);
	else
		bk_bitset_add(&state->set, position);
	return bk_expanded_datum(state);
}

static Datum
accumulate(FunctionCallInfo fcinfo, BkBitOp op)
{
	BkExpandedBitset *state = get_state(fcinfo);

	bk_bitset_update_from(bk_bitset_settle(state), op, PG_GETARG_DATUM(1));
	return bk_expanded_datum(state);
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
	BkExpandedBitset *state = bk_expanded_get(PG_GETARG_DATUM(0), &bk_bitset_state_methods);

	if (state == NULL)
		return PG_GETARG_DATUM(0);
	PG_RETURN_BYTEA_P(bk_bitset_flatten(bk_bitset_bits(bk_bitset_settle(state))));
}

/* Moving mode for AND and OR, whose summaries are BkBitsets. XOR is its own inverse. */

static BkBitset *
new_summary(BkBits bits)
{
	BkBitset *summary = palloc(sizeof(*summary));

	*summary = BK_EMPTY_BITSET;
	bk_bitset_copy(summary, bits);
	return summary;
}

static void *
copy_summary(const void *summary)
{
	return new_summary(bk_bitset_bits(summary));
}

static void *
extend_summary(BkBitset *summary, BkBitOp op, Datum input)
{
	if (summary == NULL)
		return new_summary(bk_bitset_read_all(input));

	/* Slices of the input must not pile up in the summary's memory, which is current here. */
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitset window input", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	bk_bitset_update_from(summary, op, input);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return summary;
}

static Datum
join_summaries(FunctionCallInfo fcinfo, BkBitOp op)
{
	void *summaries[2];
	int count = bk_window_summaries(fcinfo, summaries);

	if (count == 0)
		PG_RETURN_NULL();
	if (count == 1)
		PG_RETURN_BYTEA_P(bk_bitset_flatten(bk_bitset_bits(summaries[0])));

	BkExpandedBitset *result = bk_bitset_result();

	bk_bitset_assign(&result->set, op, bk_bitset_bits(summaries[0]), bk_bitset_bits(summaries[1]));
	return bk_expanded_datum(result);
}

#define MOVING_AGGREGATE(name, op)                                                                 \
	static void *extend_##name(void *summary, Datum input)                                         \
	{                                                                                              \
		return extend_summary(summary, op, input);                                                 \
	}                                                                                              \
	BK_FUNCTION(bk_bitset_##name##_window_push)                                                    \
	{                                                                                              \
		static const BkWindowMethods methods = {extend_##name, copy_summary};                      \
                                                                                                   \
		return bk_window_push(fcinfo, &methods);                                                   \
	}                                                                                              \
	BK_FUNCTION(bk_bitset_##name##_window_final)                                                   \
	{                                                                                              \
		return join_summaries(fcinfo, op);                                                         \
	}                                                                                              \
	extern int no_such_variable

MOVING_AGGREGATE(and, BK_BIT_AND);
MOVING_AGGREGATE(or, BK_BIT_OR);
