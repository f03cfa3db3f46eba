/*
 * A queue made of two stacks, which summarises a moving frame at a constant cost a row.
 *
 * inputs[head..split) is the front: each has a summary of itself and all after it in the front.
 * inputs[split..tail) is the back, which has one summary. When the front runs out, the back
 * becomes the front.
 *
 * Past work_mem, only every sqrt(n)th summary of the front is kept, and the others are made again
 * when their turn comes. Past the hard limit the queue gives up: the inverse function returns NULL,
 * and PostgreSQL computes the frame anew.
 */
#include "prelude.h"

#include <math.h>

#include "utils/datum.h"

#include "common/expanded.h"
#include "common/moving_frame.h"

#define HARD_LIMIT_BYTES ((Size) 256 << 20)

typedef struct Summary
{
	void *value; /* NULL when there is none */
	MemoryContext memory;
} Summary;

typedef struct Input
{
	Datum value;
	Summary onward;
} Input;

typedef struct Window
{
	const BkWindowMethods *methods;
	MemoryContext memory;
	MemoryContext input_memory;
	Input *inputs;
	int64 head, split, tail, capacity;
	int64 stride; /* between the summaries of the front that are always kept */
	Summary back;
	Size front_bytes;
	bool gave_up;
} Window;

static Size
soft_limit(void)
{
	return (Size) work_mem * 1024;
}

static bool
over_hard_limit(const Window *window)
{
	return window->front_bytes + MemoryContextMemAllocated(window->input_memory, false) >
		   Max(soft_limit(), HARD_LIMIT_BYTES);
}

/* Adds an input to a summary. One that is still empty starts as a copy of `base`, if given. */
static void
extend(Window *window, Summary *summary, const void *base, Datum input)
{
	if (summary->memory == NULL)
		summary->memory = AllocSetContextCreate(window->memory, "bitkit window summary", 0,
												ALLOCSET_SMALL_INITSIZE, (Size) 64 * 1024);

	MemoryContext caller = MemoryContextSwitchTo(summary->memory);

	if (base != NULL)
		summary->value = window->methods->copy(base);
	summary->value = window->methods->add(summary->value, input);
	MemoryContextSwitchTo(caller);
}

static void
discard(Summary *summary)
{
	if (summary->memory != NULL)
		MemoryContextDelete(summary->memory);
	*summary = (Summary){0};
}

static void
discard_onward(Window *window, int64 at)
{
	Summary *summary = &window->inputs[at].onward;

	if (summary->memory != NULL)
		window->front_bytes -= MemoryContextMemAllocated(summary->memory, true);
	discard(summary);
}

/* Makes the missing summaries at the head of the front. False if they do not fit. */
static bool
summarise_front(Window *window)
{
	Input *inputs = window->inputs;
	int64 known = window->head;

	while (known < window->split && inputs[known].onward.value == NULL)
		known++;
	for (int64 at = known - 1; at >= window->head; at--)
	{
		int64 spare = at + window->stride;

		CHECK_FOR_INTERRUPTS();
		extend(window, &inputs[at].onward,
			   at + 1 < window->split ? inputs[at + 1].onward.value : NULL, inputs[at].value);
		window->front_bytes += MemoryContextMemAllocated(inputs[at].onward.memory, true);
		if (window->front_bytes > soft_limit() && spare < known &&
			(window->split - spare) % window->stride != 0)
			discard_onward(window, spare);
		if (at > window->head && over_hard_limit(window))
			return false;
	}
	return true;
}

static void
enqueue(Window *window, Datum input)
{
	MemoryContext caller = MemoryContextSwitchTo(window->input_memory);

	if (window->tail == window->capacity)
	{
		Input *old = window->inputs;
		int64 count = window->tail - window->head;

		window->capacity = 2 * count + 16;
		window->inputs =
			MemoryContextAllocHuge(window->input_memory, window->capacity * sizeof(Input));
		if (old != NULL)
		{
			memcpy(window->inputs, old + window->head, count * sizeof(Input));
			pfree(old);
		}
		window->split -= window->head;
		window->tail = count;
		window->head = 0;
	}
	/* Of a stored value this copies only the pointer. */
	window->inputs[window->tail++] = (Input){.value = datumCopy(input, false, -1)};
	MemoryContextSwitchTo(caller);
	window->gave_up = over_hard_limit(window);
}

Datum
bk_window_push(FunctionCallInfo fcinfo, const BkWindowMethods *methods)
{
	MemoryContext memory = bk_aggregate_context(fcinfo);
	Window *window = PG_ARGISNULL(0) ? NULL : (Window *) PG_GETARG_POINTER(0);

	if (window == NULL)
	{
		window = MemoryContextAllocZero(memory, sizeof(Window));
		window->methods = methods;
		window->memory = memory;
		window->input_memory =
			AllocSetContextCreate(memory, "bitkit window inputs", ALLOCSET_DEFAULT_SIZES);
	}
	if (!PG_ARGISNULL(1))
	{
		extend(window, &window->back, NULL, PG_GETARG_DATUM(1));
		if (!window->gave_up)
			enqueue(window, PG_GETARG_DATUM(1));
	}
	PG_RETURN_POINTER(window);
}

/* The inverse transition function: the row that leaves a frame is always its oldest. */
BK_FUNCTION(bk_window_pop)
{
	bk_aggregate_context(fcinfo);

	Window *window = (Window *) PG_GETARG_POINTER(0);

	if (PG_ARGISNULL(1))
		PG_RETURN_POINTER(window);
	if (window->gave_up || window->head == window->tail)
		PG_RETURN_NULL();

	if (window->head == window->split)
	{
		window->split = window->tail;
		window->stride = (int64) sqrt((double) (window->split - window->head)) + 1;
		discard(&window->back);
	}
	discard_onward(window, window->head);
	pfree(DatumGetPointer(window->inputs[window->head++].value));
	if (!summarise_front(window))
		PG_RETURN_NULL();
	PG_RETURN_POINTER(window);
}

int
bk_window_summaries(FunctionCallInfo fcinfo, void *summaries[2])
{
	int count = 0;

	bk_aggregate_context(fcinfo);
	if (PG_ARGISNULL(0))
		return 0;

	Window *window = (Window *) PG_GETARG_POINTER(0);

	if (window->head < window->split)
		summaries[count++] = window->inputs[window->head].onward.value;
	if (window->back.value != NULL)
		summaries[count++] = window->back.value;
	return count;
}
