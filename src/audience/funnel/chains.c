/*
 * Instants of several rows. A row may be several steps, so giving each step a row of its own is a
 * bipartite matching. It is found by augmenting paths, one step after another.
 */
#include "prelude.h"

#include "audience/funnel/chains.h"

#define NO_STEP PG_UINT8_MAX

/* A step that as many rows offer as there are steps always gets one, so it needs no more. */
void
bk_instant_add(BkInstant *instant, uint32 steps)
{
	bool is_needed = false;

	if (instant->count == 1)
		for (int step = 0; step < BK_MAX_FUNNEL_STEPS; step++)
			instant->offers[step] = instant->rows[0] >> step & 1;
	for (uint32 rest = steps; rest != 0; rest &= rest - 1)
	{
		uint8 *offers = &instant->offers[pg_rightmost_one_pos32(rest)];

		is_needed |= *offers < BK_MAX_FUNNEL_STEPS;
		*offers += *offers < BK_MAX_FUNNEL_STEPS;
	}
	instant->steps |= steps;
	if (is_needed)
		instant->rows[instant->count++] = steps;
}

/* Gives the step a free row, or one whose step can be given another. */
static bool
find_row(const BkInstant *instant, int step, uint8 *step_of_row, uint32 *tried)
{
	*tried |= (uint32) 1 << step;
	for (int pass = 0; pass < 2; pass++)
		for (int row = 0; row < instant->count; row++)
		{
			int holder = step_of_row[row];

			if ((instant->rows[row] >> step & 1) &&
				(holder == NO_STEP || (pass == 1 && !(*tried >> holder & 1) &&
									   find_row(instant, holder, step_of_row, tried))))
			{
				step_of_row[row] = (uint8) step;
				return true;
			}
		}
	return false;
}

int
bk_instant_match(const BkInstant *instant, int depth)
{
	uint8 step_of_row[lengthof(instant->rows)];
	int step = depth;

	CHECK_FOR_INTERRUPTS();
	memset(step_of_row, NO_STEP, instant->count);
	while (step < BK_MAX_FUNNEL_STEPS && find_row(instant, step, step_of_row, &(uint32){0}))
		step++;
	return step - depth;
}

/* Deeper chains go first, so that none takes a row twice. */
void
bk_chains_take_several(BkChains *chains, const BkInstant *instant, bool may_start)
{
	for (int from = Min(chains->depth, BK_MAX_FUNNEL_STEPS - 1); from >= !may_start; from--)
	{
		int to = from + bk_instant_reach(instant, from);

		if (instant->time - chains->starts[from] > chains->within)
			continue;
		for (int depth = from + 1; depth <= to; depth++)
			chains->starts[depth] = chains->starts[from];
		chains->depth = Max(chains->depth, to);
	}
}
