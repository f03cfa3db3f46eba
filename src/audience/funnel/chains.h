/* Finds how far each id got through a funnel, from its events in order. */
#ifndef BITKIT_AUDIENCE_FUNNEL_CHAINS_H
#define BITKIT_AUDIENCE_FUNNEL_CHAINS_H

#include "audience/funnel/event.h"
#include "roaring/core/accumulator.h"

typedef struct BkChains
{
	uint64 within;
	BkAccumulator *reached; /* for each step, the ids that got that far */

	/* The id that is being read. */
	BkEvent moment; /* its events at the latest time, merged and not yet applied */
	int depth;      /* how many steps it has done */
	uint64 starts[BK_MAX_FUNNEL_STEPS]; /* for each of those, the latest start that leads to it */
} BkChains;

extern void bk_chains_begin(BkChains *chains, int step_count, uint64 within);

/* A BkEventConsumer. */
extern void bk_chains_consume(void *argument, const BkEvent *events, Size count);

/* After this, `reached` is complete. */
extern void bk_chains_end(BkChains *chains);

#endif
