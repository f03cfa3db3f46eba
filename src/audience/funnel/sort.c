/*
 * A radix sort from the most significant digit. Each level looks at the range of keys that it
 * really has, so that dense ids take two passes, and the time counts only among events of one id.
 */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "audience/funnel/event.h"

#define MAX_INSERTION_SORT 24

/* So many events fit in the processor's cache together with a copy. More are moved in place. */
#define MAX_COPIED_EVENTS 16384
#define COPYING_DIGIT_BITS 10
#define IN_PLACE_DIGIT_BITS 8
#define MAX_BUCKETS (1 << COPYING_DIGIT_BITS)

#define PREFETCH_DISTANCE 8
#define EVENTS_BETWEEN_CHECKS 65536

/* How one level divides its events into buckets. */
typedef struct Digit
{
	bool of_time; /* otherwise of the id */
	uint64 least;
	int shift;
	int bucket_count;
} Digit;

static inline uint64
key_of(const BkEvent *event, bool of_time)
{
	return of_time ? event->time : event->id;
}

static inline Size
bucket_of(const BkEvent *event, Digit digit)
{
	return (key_of(event, digit.of_time) - digit.least) >> digit.shift;
}

static inline void
insertion_sort(BkEvent *events, Size count)
{
	for (Size i = 1; i < count; i++)
	{
		BkEvent moved = events[i];
		Size at = i;

		for (; at > 0 && bk_event_precedes(&moved, &events[at - 1]); at--)
			events[at] = events[at - 1];
		events[at] = moved;
	}
}

/* The result has a single bucket only if all the keys are equal. */
static Digit
choose_digit(const BkEvent *events, Size count, bool of_time)
{
	uint64 least = PG_UINT64_MAX;
	uint64 greatest = 0;

	for (Size i = 0; i < count; i++)
	{
		least = Min(least, key_of(&events[i], of_time));
		greatest = Max(greatest, key_of(&events[i], of_time));
	}

	int bits = count > MAX_COPIED_EVENTS ? IN_PLACE_DIGIT_BITS
										 : Min(pg_leftmost_one_pos64(count), COPYING_DIGIT_BITS);
	int shift = Max(pg_leftmost_one_pos64((greatest - least) | 1) + 1 - bits, 0);

	return (Digit){of_time, least, shift, (int) ((greatest - least) >> shift) + 1};
}

/* Sets `starts`, which has one entry more than there are buckets. */
static void
measure_buckets(const BkEvent *events, Size count, Digit digit, Size *starts)
{
	memset(starts, 0, (digit.bucket_count + 1) * sizeof(Size));
	for (Size i = 0; i < count; i++)
		starts[bucket_of(&events[i], digit) + 1]++;
	for (int i = 0; i < digit.bucket_count; i++)
		starts[i + 1] += starts[i];
}

static pg_noinline void
distribute_by_copy(BkEvent *events, Size count, Digit digit, const Size *starts, BkEvent *copy)
{
	Size next[MAX_BUCKETS];

	memcpy(next, starts, digit.bucket_count * sizeof(Size));
	memcpy(copy, events, count * sizeof(BkEvent));
	for (Size i = 0; i < count; i++)
		events[next[bucket_of(&copy[i], digit)]++] = copy[i];
}

/*
 * Each swap puts one event into its bucket. What it gets in exchange waits for a later sweep: to
 * follow that at once would make each swap wait for the memory access of the one before.
 */
static pg_noinline void
distribute_in_place(BkEvent *events, Size count, Digit digit, const Size *starts)
{
	Size next[1 << IN_PLACE_DIGIT_BITS];

	memcpy(next, starts, digit.bucket_count * sizeof(Size));
	for (Size placed = 0; placed < count;)
		for (int bucket = 0; bucket < digit.bucket_count; bucket++)
		{
			Size first = next[bucket];
			Size end = Min(starts[bucket + 1], first + EVENTS_BETWEEN_CHECKS);

			CHECK_FOR_INTERRUPTS();
			for (Size i = first; i < end; i++)
			{
				BkEvent moved = events[i];
				BkEvent *target = &events[next[bucket_of(&moved, digit)]++];

				__builtin_prefetch(target + PREFETCH_DISTANCE, 1);
				events[i] = *target;
				*target = moved;
			}
			placed += end - first;
		}
}

static void
radix_sort(BkEvent *events, Size count, BkEvent *copy)
{
	Size starts[MAX_BUCKETS + 1];
	Digit digit = choose_digit(events, count, false);

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	if (digit.bucket_count == 1)
		digit = choose_digit(events, count, true);
	if (digit.bucket_count == 1)
		return;
	measure_buckets(events, count, digit, starts);
	if (count > MAX_COPIED_EVENTS)
		distribute_in_place(events, count, digit, starts);
	else
		distribute_by_copy(events, count, digit, starts, copy);
	for (int i = 0; i < digit.bucket_count; i++)
	{
		Size length = starts[i + 1] - starts[i];

		if (length <= MAX_INSERTION_SORT)
			insertion_sort(events + starts[i], length);
		else
			radix_sort(events + starts[i], length, copy);
	}
}

void
bk_sort_events(BkEvent *events, Size count)
{
	if (count <= MAX_INSERTION_SORT)
	{
		insertion_sort(events, count);
		return;
	}

	BkEvent *copy = palloc(Min(count, MAX_COPIED_EVENTS) * sizeof(BkEvent));

	radix_sort(events, count, copy);
	pfree(copy);
}
