/*
 * The rows of a moving frame are a queue: they enter at one end and leave at the other. A union
 * cannot take a row back out, so the queue is kept as two stacks, at a constant cost for each row.
 *
 * inputs[head..split) is the front. Each input there has a summary of itself and of all that follow
 * it in the front, so dropping the oldest leaves the next summary ready. inputs[split..tail) is the
 * back, which has one summary for all. When the front runs out, the back becomes the front.
 *
 * Once the summaries pass work_mem, only every sqrt(n)th one is kept, and the others are made again
 * when their turn comes. Past the hard limit the queue gives up: the inverse function returns NULL,
 * and PostgreSQL computes the frame anew.
 */
#include "prelude.h"

#include <math.h>

#include "utils/lsyscache.h"

#include "common/expanded.h"
#include "common/large_result.h"
#include "common/moving_frame.h"
#include "common/value.h"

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

typedef struct Frame
{
	const BkFrameMethods *methods;
	int variant;
	MemoryContext scratch; /* in which the methods run */
	MemoryContext memory;
	MemoryContext input_memory;
	Input *inputs;
	int64 head, split, tail, capacity;
	int64 stride; /* between the summaries of the front that are always kept */
	Summary back;
	Size front_bytes;
	bool gave_up;
} Frame;

static Size
soft_limit(void)
{
	return (Size) work_mem * 1024;
}

static bool
over_hard_limit(const Frame *frame)
{
	return frame->front_bytes + MemoryContextMemAllocated(frame->input_memory, false) >
		   Max(soft_limit(), HARD_LIMIT_BYTES);
}

/* Adds an input to a summary. One that is still empty starts as a copy of `base`, if given. */
static void
extend(Frame *frame, Summary *summary, const void *base, Datum input)
{
	if (summary->memory == NULL)
		summary->memory = AllocSetContextCreate(frame->memory, "bitkit frame summary", 0,
												ALLOCSET_SMALL_INITSIZE, (Size) 64 * 1024);

	MemoryContext caller = MemoryContextSwitchTo(frame->scratch);

	if (base != NULL)
		summary->value = frame->methods->copy(base, summary->memory);
	summary->value = frame->methods->add(summary->value, input, frame->variant, summary->memory);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(frame->scratch);
}

static void
discard(Summary *summary)
{
	if (summary->memory != NULL)
		MemoryContextDelete(summary->memory);
	*summary = (Summary){0};
}

static void
discard_onward(Frame *frame, int64 at)
{
	Summary *summary = &frame->inputs[at].onward;

	if (summary->memory != NULL)
		frame->front_bytes -= MemoryContextMemAllocated(summary->memory, true);
	discard(summary);
}

/* Makes the missing summaries at the head of the front. False if they do not fit. */
static bool
summarise_front(Frame *frame)
{
	Input *inputs = frame->inputs;
	int64 known = frame->head;

	while (known < frame->split && inputs[known].onward.value == NULL)
		known++;
	for (int64 at = known - 1; at >= frame->head; at--)
	{
		int64 spare = at + frame->stride;

		CHECK_FOR_INTERRUPTS();
		extend(frame, &inputs[at].onward,
			   at + 1 < frame->split ? inputs[at + 1].onward.value : NULL, inputs[at].value);
		frame->front_bytes += MemoryContextMemAllocated(inputs[at].onward.memory, true);
		if (frame->front_bytes > soft_limit() && spare < known &&
			(frame->split - spare) % frame->stride != 0)
			discard_onward(frame, spare);
		if (at > frame->head && over_hard_limit(frame))
			return false;
	}
	return true;
}

static void
enqueue(Frame *frame, Datum input)
{
	MemoryContext caller = MemoryContextSwitchTo(frame->input_memory);

	if (frame->tail == frame->capacity)
	{
		Input *old = frame->inputs;
		int64 count = frame->tail - frame->head;

		frame->capacity = 2 * count + 16;
		frame->inputs =
			MemoryContextAllocHuge(frame->input_memory, frame->capacity * sizeof(Input));
		if (old != NULL)
		{
			memcpy(frame->inputs, old + frame->head, count * sizeof(Input));
			pfree(old);
		}
		frame->split -= frame->head;
		frame->tail = count;
		frame->head = 0;
	}
	frame->inputs[frame->tail++] = (Input){.value = bk_copy_varlena(input)};
	MemoryContextSwitchTo(caller);
	frame->gave_up = over_hard_limit(frame);
}

Datum
bk_frame_push(FunctionCallInfo fcinfo, const BkFrameMethods *methods, int variant)
{
	MemoryContext memory = bk_aggregate_context(fcinfo);
	Frame *frame = PG_ARGISNULL(0) ? NULL : (Frame *) PG_GETARG_POINTER(0);

	if (frame == NULL)
	{
		frame = MemoryContextAllocZero(memory, sizeof(Frame));
		frame->methods = methods;
		frame->variant = variant;
		frame->scratch =
			AllocSetContextCreate(memory, "bitkit frame scratch", ALLOCSET_DEFAULT_SIZES);
		frame->memory = memory;
		frame->input_memory =
			AllocSetContextCreate(memory, "bitkit frame inputs", ALLOCSET_DEFAULT_SIZES);
	}
	if (!PG_ARGISNULL(1))
	{
		extend(frame, &frame->back, NULL, PG_GETARG_DATUM(1));
		if (!frame->gave_up)
			enqueue(frame, PG_GETARG_DATUM(1));
	}
	PG_RETURN_POINTER(frame);
}

Datum
bk_frame_pop(FunctionCallInfo fcinfo)
{
	bk_aggregate_context(fcinfo);

	Frame *frame = (Frame *) PG_GETARG_POINTER(0);

	if (PG_ARGISNULL(1))
		PG_RETURN_POINTER(frame);
	if (frame->gave_up || frame->head == frame->tail)
		PG_RETURN_NULL();

	if (frame->head == frame->split)
	{
		frame->split = frame->tail;
		frame->stride = (int64) sqrt((double) (frame->split - frame->head)) + 1;
		discard(&frame->back);
	}
	discard_onward(frame, frame->head);
	pfree(DatumGetPointer(frame->inputs[frame->head++].value));
	if (!summarise_front(frame))
		PG_RETURN_NULL();
	PG_RETURN_POINTER(frame);
}

/* The inverse transition function: the row that leaves a frame is always its oldest. */
BK_FUNCTION(bk_window_pop)
{
	return bk_frame_pop(fcinfo);
}

int
bk_frame_summaries(FunctionCallInfo fcinfo, void *summaries[2])
{
	int count = 0;

	bk_aggregate_context(fcinfo);
	if (PG_ARGISNULL(0))
		return 0;

	Frame *frame = (Frame *) PG_GETARG_POINTER(0);

	if (frame->head < frame->split)
		summaries[count++] = frame->inputs[frame->head].onward.value;
	if (frame->back.value != NULL)
		summaries[count++] = frame->back.value;
	return count;
}

Datum
bk_frame_final(FunctionCallInfo fcinfo, BkFrameResult make_result)
{
	void *summaries[2] = {NULL, NULL};

	if (bk_frame_summaries(fcinfo, summaries) == 0)
		PG_RETURN_NULL();

	Datum result =
		make_result(summaries[0], summaries[1], ((Frame *) PG_GETARG_POINTER(0))->variant);
	bool is_varlena = get_typlen(get_fn_expr_rettype(fcinfo->flinfo)) == -1;

	return is_varlena ? bk_final_result(fcinfo, result) : result;
}
