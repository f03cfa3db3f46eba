/*
 * The state of the aggregates. Among many groups, reaching one's set or registers misses the
 * processor's caches, whereas appending to a list does not wait. So a small group only lists its
 * hashes, and is made a sketch when it is read. A larger one inserts them a batch at a time.
 */
#ifndef BITKIT_HLL_STATE_H
#define BITKIT_HLL_STATE_H

#include "common/expanded.h"
#include "common/pending.h"
#include "hll/sketch.h"

typedef struct BkHllState
{
	ExpandedObjectHeader header;
	BkPending pending;
	BkHll sketch;           /* EMPTY while all the hashes are pending */
	uint32 pending_at_read; /* how many were pending when the state was last read */
} BkHllState;

extern void bk_hll_state_add_many(BkHllState *state, const uint64 *hashes, uint32 count);

/* Adds a hash that does not fit in the pending buffer, and returns the state's datum. */
extern Datum bk_hll_state_overflow(BkHllState *state, uint64 hash);

/* Returns the state's datum. The rare case is a tail call, so that a usual row needs no frame. */
static inline Datum
bk_hll_state_add(BkHllState *state, uint64 hash)
{
	if (unlikely(state->pending.count == state->pending.capacity))
		return bk_hll_state_overflow(state, hash);
	state->pending.items[state->pending.count++] = hash;
	return bk_state_datum(state);
}

/* Inserts the pending hashes, and returns the sketch. */
extern BkHll *bk_hll_state_flush(BkHllState *state);

/* The sketch, for reading only. It may be made in `scratch`, for bk_hll_clear() to free. */
extern const BkHll *bk_hll_state_read(BkHllState *state, BkHll *scratch);

#endif
