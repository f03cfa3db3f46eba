/* When the pending hashes of an aggregate state are inserted. */
#include "prelude.h"

#include "hll/state.h"

#define FIRST_LIST 16

/* A list grows unexamined to this length. Beyond, it must be worth its memory. */
#define SHORT_LIST 256

/* How many hashes wait once the sketch has content. */
#define BATCH 32

BkHll *
bk_hll_state_flush(BkHllState *state)
{
	bk_hll_add_many(&state->sketch, state->pending.items, state->pending.count);
	state->pending.count = 0;
	if (state->pending.capacity > BATCH)
		bk_pending_free(&state->pending);
	return &state->sketch;
}

/* Gives up the list if it is mostly duplicates, or holds too many hashes for an exact sketch. */
static void
examine_list(BkHllState *state)
{
	BkHll sketch =
		bk_hll_of_hashes(state->sketch.shape, state->pending.items, state->pending.count);

	if (!bk_hll_is_exact(&sketch) || sketch.count < state->pending.count / 2)
		bk_hll_state_flush(state);
	bk_hll_clear(&sketch);
}

void
bk_hll_state_add_many(BkHllState *state, const uint64 *hashes, uint32 count)
{
	uint32 length = state->pending.count + count;

	if (state->sketch.type == BK_HLL_EMPTY && length > Max(state->pending.capacity, SHORT_LIST))
		examine_list(state);
	if (state->sketch.type != BK_HLL_EMPTY)
	{
		bk_hll_add_many(&state->sketch, hashes, count);
		return;
	}

	/* Groups tend to grow in step, so that a buffer left behind is not reused. Take few steps. */
	uint32 room = FIRST_LIST;

	while (room < Min(length, SHORT_LIST))
		room *= 4;
	bk_pending_reserve(&state->pending, Max(room, length) - state->pending.count,
					   state->header.eoh_context);
	bk_pending_append(&state->pending, hashes, count, state->header.eoh_context);
}

Datum
bk_hll_state_overflow(BkHllState *state, uint64 hash)
{
	if (state->sketch.type == BK_HLL_EMPTY)
		bk_hll_state_add_many(state, &hash, 1);
	else
	{
		if (state->pending.count >= BATCH)
			bk_hll_state_flush(state);
		bk_pending_append(&state->pending, &hash, 1, state->header.eoh_context);
	}
	return bk_state_datum(state);
}

/* A window reads its state after each row, which would cost the whole list each time. */
const BkHll *
bk_hll_state_read(BkHllState *state, BkHll *scratch)
{
	bool has_grown = state->pending_at_read != 0 && state->pending_at_read != state->pending.count;

	*scratch = (BkHll){0};
	if (state->sketch.type != BK_HLL_EMPTY || has_grown)
		return bk_hll_state_flush(state);
	state->pending_at_read = state->pending.count;
	*scratch = bk_hll_of_hashes(state->sketch.shape, state->pending.items, state->pending.count);
	return scratch;
}
