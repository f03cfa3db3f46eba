/*
 * How far one person's chains get through an ordered funnel, an instant at a time.
 *
 * Steps are counted from 0 here, and a set of them is a word with a bit for each. A chain's depth
 * is how many it has done.
 */
#ifndef BITKIT_AUDIENCE_FUNNEL_CHAINS_H
#define BITKIT_AUDIENCE_FUNNEL_CHAINS_H

#include "port/pg_bitutils.h"

#include "audience/funnel/event.h"

/* A person's rows of one time. A chain may take them in any order, each once. */
typedef struct BkInstant
{
	uint64 time;
	uint32 steps; /* those that any row is */
	int count;
	uint8 offers[BK_MAX_FUNNEL_STEPS]; /* how many rows are each step; set from the second row */
	uint32 rows[1 + BK_MAX_FUNNEL_STEPS * BK_MAX_FUNNEL_STEPS];
} BkInstant;

static inline void
bk_instant_begin(BkInstant *instant, uint64 time, uint32 steps)
{
	instant->time = time;
	instant->steps = instant->rows[0] = steps;
	instant->count = 1;
}

extern void bk_instant_add(BkInstant *instant, uint32 steps);
extern int bk_instant_match(const BkInstant *instant, int depth);

/* How many further steps a chain of this depth can take at the instant. */
static inline int
bk_instant_reach(const BkInstant *instant, int depth)
{
	uint64 ahead = (uint64) instant->steps >> depth;

	return unlikely(instant->count > 1) && (ahead & 3) == 3 ? bk_instant_match(instant, depth)
															: (int) (ahead & 1);
}

/*
 * Of all the chains that have reached a step, only the one that started last matters: whatever
 * event is in time for another is in time for that one. So one start time for each step is enough.
 */
typedef struct BkChains
{
	uint64 within;
	int depth; /* the greatest of any chain; setting it to 0 ends them all */
	uint64 starts[1 + BK_MAX_FUNNEL_STEPS]; /* by depth; they must start with some value */
} BkChains;

extern void bk_chains_take_several(BkChains *chains, const BkInstant *instant, bool may_start);

/* Most instants offer one step. Whether a chain takes it is hard to predict, so nothing branches.
 */
static inline void
bk_chains_advance(BkChains *chains, const BkInstant *instant, bool may_start)
{
	uint32 steps = instant->steps;

	chains->starts[0] = instant->time;
	if (unlikely((steps & (steps - 1)) != 0))
	{
		bk_chains_take_several(chains, instant, may_start);
		return;
	}

	int step = pg_rightmost_one_pos32(steps | 1U << (BK_MAX_FUNNEL_STEPS - 1));
	bool is_taken = (steps > !may_start) & (step <= chains->depth) &
					(instant->time - chains->starts[step] <= chains->within);

	chains->starts[step + 1] = chains->starts[step + !is_taken];
	chains->depth += is_taken & (step == chains->depth);
}

#endif
