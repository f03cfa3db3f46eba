/*
 * Each ordering takes time in proportion to the person's events.
 *
 * The rows of one instant are taken in the order that suits the chain. So an excluded event comes
 * after the steps of its instant, or before them if the chain starts there.
 */
#include "prelude.h"

#include "audience/funnel/chains.h"
#include "audience/funnel_report/best.h"

typedef struct Person
{
	const BkFunnelRules *rules;
	const BkEvent *end;
	BkInstant instant; /* the one that was read last */
	bool excludes;     /* it has an excluded event */
} Person;

/* Returns the first event of the next instant. */
static pg_attribute_always_inline const BkEvent *
read_instant(Person *person, const BkEvent *event)
{
	CHECK_FOR_INTERRUPTS();
	bk_instant_begin(&person->instant, event->time, bk_steps_of(person->rules, event));
	person->excludes = bk_kind_of(event) == BK_KIND_EXCLUDED;
	for (event++; event < person->end && event->time == person->instant.time; event++)
	{
		bk_instant_add(&person->instant, bk_steps_of(person->rules, event));
		person->excludes |= bk_kind_of(event) == BK_KIND_EXCLUDED;
	}
	return event;
}

static inline void
take_steps(BkBestChain *chain, int count, uint64 time)
{
	for (; count > 0; count--)
		chain->times[chain->depth++] = time;
}

/* The first event of the last instant before `finish` that excludes, or else `start`. */
static const BkEvent *
since_last_exclusion(const BkEvent *start, const BkEvent *finish)
{
	for (const BkEvent *event = start, *instant = start; event < finish; event++)
	{
		instant = event->time == instant->time ? instant : event;
		start = bk_kind_of(event) == BK_KIND_EXCLUDED ? instant : start;
	}
	return start;
}

/*
 * The chains tell the greatest depth, and the time at which it is first reached. A chain that
 * starts earlier is never behind, so every start that is alive at that time gets there too.
 */
static void
find_ordered(Person *person, const BkEvent *events, BkBestChain *best)
{
	const BkFunnelRules *rules = person->rules;
	const BkEvent *finish = events;
	BkChains chains;
	bool has_excluded = false;
	int depth = 0;

	chains.within = rules->within;
	chains.depth = 0;
	memset(chains.starts, 0, sizeof(chains.starts));
	for (const BkEvent *event = events, *next; event < person->end && depth < rules->step_count;
		 event = next)
	{
		next = read_instant(person, event);
		bk_chains_advance(&chains, &person->instant, event->time < rules->until);
		finish = chains.depth > depth ? event : finish;
		depth = Max(depth, chains.depth);
		if (unlikely(person->excludes))
		{
			has_excluded = true;
			chains.depth = 0;
			bk_chains_advance(&chains, &person->instant, event->time < rules->until);
		}
	}
	if (depth == 0)
		return;

	const BkEvent *start = events;

	while (finish->time - start->time > rules->within)
		start++;
	if (has_excluded)
		start = since_last_exclusion(start, finish);
	for (; !(bk_steps_of(rules, start) & 1); start++)
		;
	while (start > events && start[-1].time == start->time)
		start--;
	best->start = start;
	while (best->depth < depth)
	{
		start = read_instant(person, start);
		take_steps(best, bk_instant_reach(&person->instant, best->depth), person->instant.time);
	}
}

/* The chain goes on only if it takes every row of an instant. */
static void
follow_strictly(Person *person, const BkEvent *event, BkBestChain *chain)
{
	while (event < person->end && chain->depth < person->rules->step_count &&
		   event->time - chain->times[0] <= person->rules->within)
	{
		const BkEvent *next = read_instant(person, event);
		int taken = bk_instant_reach(&person->instant, chain->depth);

		take_steps(chain, taken, event->time);
		if (taken < next - event)
			return;
		event = next;
	}
}

/* At its first instant a chain may take fewer steps than it could: the other rows come before. */
static void
find_strict(Person *person, const BkEvent *event, BkBestChain *best)
{
	const BkFunnelRules *rules = person->rules;

	while (event < person->end && event->time < rules->until && best->depth < rules->step_count)
	{
		const BkEvent *next = read_instant(person, event);

		for (int taken = bk_instant_reach(&person->instant, 0); taken > 0; taken--)
		{
			BkBestChain chain;

			chain.depth = 0;
			take_steps(&chain, taken, event->time);
			follow_strictly(person, next, &chain);
			if (chain.depth <= best->depth)
				continue;
			best->depth = chain.depth;
			best->start = event;
			memcpy(best->times, chain.times, chain.depth * sizeof(uint64));
		}
		event = next;
	}
}

/* Some consecutive events. Each kind counts at most as often as the steps name it. */
typedef struct Window
{
	int depth;
	int64 counts[BK_MAX_FUNNEL_STEPS]; /* by the first step of each kind */
} Window;

static inline void
count_event(Window *window, uint32 steps, int change)
{
	if (steps == 0)
		return;

	int64 *count = &window->counts[pg_rightmost_one_pos32(steps)];

	if (Max(*count, *count + change) <= pg_popcount32(steps))
		window->depth += change;
	*count += change;
}

static inline void
empty_window(Window *window, const BkFunnelRules *rules)
{
	window->depth = 0;
	memset(window->counts, 0, rules->step_count * sizeof(int64));
}

/* A window slides from start to start. It ends with its time, or with the next excluded event. */
static void
find_in_any_order(Person *person, const BkEvent *start, BkBestChain *best)
{
	const BkFunnelRules *rules = person->rules;
	const BkEvent *last = start, *exclusion = start;
	Window window;
	int depth = 0;

	empty_window(&window, rules);
	while (start < person->end && start->time < rules->until && depth < rules->step_count)
	{
		const BkEvent *next = read_instant(person, start);

		exclusion = Max(exclusion, next);
		while (exclusion < person->end && bk_kind_of(exclusion) != BK_KIND_EXCLUDED)
			exclusion++;
		for (; last < person->end && last->time - start->time <= rules->within &&
			   (exclusion == person->end || last->time <= exclusion->time);
			 last++)
			count_event(&window, bk_steps_of(rules, last), 1);
		if (person->instant.steps != 0 && window.depth > depth)
		{
			depth = window.depth;
			best->start = start;
		}
		for (; start < next; start++)
			count_event(&window, bk_steps_of(rules, start), -1);
	}
	empty_window(&window, rules);
	for (const BkEvent *event = best->start; best->depth < depth; event++)
	{
		count_event(&window, bk_steps_of(rules, event), 1);
		take_steps(best, window.depth - best->depth, event->time);
	}
}

void
bk_find_best_chain(const BkFunnelRules *rules, const BkEvent *events, const BkEvent *end,
				   BkBestChain *best)
{
	Person person;

	person.rules = rules;
	person.end = end;
	best->depth = 0;
	best->start = events;
	if (rules->ordering == BK_ORDERED)
		find_ordered(&person, events, best);
	else if (rules->ordering == BK_STRICT)
		find_strict(&person, events, best);
	else
		find_in_any_order(&person, events, best);
}
