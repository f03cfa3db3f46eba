/* Follows each id's chains as its events stream by, and keeps none of them. */
#include "prelude.h"

#include "audience/funnel/reached.h"

#define EVENTS_BETWEEN_CHECKS 65536

void
bk_reached_begin(BkReached *reached, int step_count, uint64 within)
{
	Assert(step_count >= 1 && step_count <= BK_MAX_FUNNEL_STEPS);
	reached->ids = palloc(step_count * sizeof(BkAccumulator));
	for (int i = 0; i < step_count; i++)
		bk_accumulator_init(&reached->ids[i], BK_OR);
	reached->id = 0;
	reached->chains = (BkChains){.within = within};
	bk_instant_begin(&reached->instant, 0, 0);
}

static inline void
finish_id(BkReached *reached)
{
	for (int i = 0; i < reached->chains.depth; i++)
		bk_accumulator_add_member(&reached->ids[i], reached->id);
	reached->chains.depth = 0;
}

void
bk_reached_consume(void *argument, const BkEvent *events, Size count)
{
	BkReached *reached = argument;

	for (Size i = 0; i < count; i++)
	{
		const BkEvent *event = &events[i];

		if (i % EVENTS_BETWEEN_CHECKS == 0)
			CHECK_FOR_INTERRUPTS();
		if (event->time == reached->instant.time && event->id == reached->id)
		{
			bk_instant_add(&reached->instant, event->what);
			continue;
		}
		bk_chains_advance(&reached->chains, &reached->instant, true);
		if (event->id != reached->id)
			finish_id(reached);
		reached->id = event->id;
		bk_instant_begin(&reached->instant, event->time, event->what);
	}
}

void
bk_reached_end(BkReached *reached)
{
	bk_chains_advance(&reached->chains, &reached->instant, true);
	finish_id(reached);
}
