/* The ids that got to each step of a funnel, from their events in order. */
#ifndef BITKIT_AUDIENCE_FUNNEL_REACHED_H
#define BITKIT_AUDIENCE_FUNNEL_REACHED_H

#include "audience/funnel/chains.h"
#include "roaring/core/accumulator.h"

typedef struct BkReached
{
	BkAccumulator *ids; /* for each step */

	/* The id that is being read. */
	uint64 id;
	BkChains chains;
	BkInstant instant; /* its latest, which is not yet applied */
} BkReached;

extern void bk_reached_begin(BkReached *reached, int step_count, uint64 within);

/* A BkEventConsumer. */
extern void bk_reached_consume(void *argument, const BkEvent *events, Size count);

/* After this, `ids` is complete. */
extern void bk_reached_end(BkReached *reached);

#endif
