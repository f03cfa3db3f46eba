/*
 * Of all the chains that have reached a step, only the one that started last matters: whatever
 * event is in time for another is in time for that one. So one start time for each step is enough.
 */
#include "prelude.h"

#include "audience/funnel/chains.h"

#define EVENTS_BETWEEN_CHECKS 65536

void
bk_chains_begin(BkChains *chains, int step_count, uint64 within)
{
	Assert(step_count >= 1 && step_count <= BK_MAX_FUNNEL_STEPS);
	*chains = (BkChains){.within = within, .reached = palloc(step_count * sizeof(BkAccumulator))};
	for (int i = 0; i < step_count; i++)
		bk_accumulator_init(&chains->reached[i], BK_OR);
}

/* Later steps go first, so that one moment cannot take a chain through two steps. */
static inline void
apply_moment(BkChains *chains)
{
	uint64 time = chains->moment.time;

	for (int step = Min(chains->depth, BK_MAX_FUNNEL_STEPS - 1); step >= 0; step--)
	{
		uint64 start = step == 0 ? time : chains->starts[step - 1];

		if ((chains->moment.steps >> step & 1) && time - start <= chains->within)
		{
			chains->starts[step] = start;
			chains->depth = Max(chains->depth, step + 1);
		}
	}
}

static inline void
finish_id(BkChains *chains)
{
	for (int i = 0; i < chains->depth; i++)
		bk_accumulator_add_member(&chains->reached[i], chains->moment.id);
	chains->depth = 0;
}

void
bk_chains_consume(void *argument, const BkEvent *events, Size count)
{
	BkChains *chains = argument;

	for (Size i = 0; i < count; i++)
	{
		const BkEvent *event = &events[i];

		Assert(!bk_event_precedes(event, &chains->moment));
		if (i % EVENTS_BETWEEN_CHECKS == 0)
			CHECK_FOR_INTERRUPTS();
		if (event->time == chains->moment.time && event->id == chains->moment.id)
		{
			chains->moment.steps |= event->steps;
			continue;
		}
		apply_moment(chains);
		if (event->id != chains->moment.id)
			finish_id(chains);
		chains->moment = *event;
	}
}

void
bk_chains_end(BkChains *chains)
{
	apply_moment(chains);
	finish_id(chains);
}
