/*
 * A radix sort that starts from the highest bits in which the items differ, and takes about as many
 * buckets as there are items. Hashes and ids alike then need one or two passes before the buckets
 * are small enough for an insertion sort.
 */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "common/sort.h"

#define INSERTION_SORT_ITEMS 24
#define MAX_DIGIT_BITS 11
#define STACK_SCRATCH_BYTES 4096
#define INTERRUPTIBLE_ITEMS 65536

/* Every function takes `width`, the bytes of an item, which inlining makes a constant. */
typedef void (*SortFunction)(void *items, void *scratch, Size count);

static pg_attribute_always_inline uint64
get(const void *items, Size at, Size width)
{
	uint64 item = 0;

	memcpy(&item, (const char *) items + at * width, width);
	return item;
}

static pg_attribute_always_inline void
put(void *items, Size at, uint64 item, Size width)
{
	memcpy((char *) items + at * width, &item, width);
}

/* `to` may be `from`. */
static pg_attribute_always_inline void
insertion_sort(void *to, const void *from, Size count, Size width)
{
	for (Size i = 0; i < count; i++)
	{
		uint64 item = get(from, i, width);
		Size at = i;

		for (; at > 0 && get(to, at - 1, width) > item; at--)
			put(to, at, get(to, at - 1, width), width);
		put(to, at, item, width);
	}
}

/* The bits in which the items differ, or zero if they are in order already. */
static pg_attribute_always_inline uint64
unsorted_bits(const void *items, Size count, Size width)
{
	uint64 differing = 0;
	bool descends = false;

	for (Size i = 1; i < count; i++)
	{
		differing |= get(items, i - 1, width) ^ get(items, i, width);
		descends |= get(items, i - 1, width) > get(items, i, width);
	}
	return descends ? differing : 0;
}

static pg_attribute_always_inline void
radix_sort(void *items, void *scratch, Size count, Size width, SortFunction sort_bucket)
{
	uint64 differing = unsorted_bits(items, count, width);

	if (differing == 0)
		return;
	if (count >= INTERRUPTIBLE_ITEMS)
		CHECK_FOR_INTERRUPTS();

	int top = pg_leftmost_one_pos64(differing) + 1;
	int bits = Min(Min(top, MAX_DIGIT_BITS), pg_leftmost_one_pos64(count) + 1);
	int shift = top - bits;
	uint32 mask = (1U << bits) - 1;
	uint32 next[1 << MAX_DIGIT_BITS];

	memset(next, 0, (mask + 1) * sizeof(uint32));
	for (Size i = 0; i < count; i++)
		next[(get(items, i, width) >> shift) & mask]++;
	for (uint32 digit = 0, start = 0; digit <= mask; digit++)
	{
		uint32 size = next[digit];

		next[digit] = start;
		start += size;
	}
	for (Size i = 0; i < count; i++)
	{
		uint64 item = get(items, i, width);

		put(scratch, next[(item >> shift) & mask]++, item, width);
	}
	for (uint32 digit = 0, start = 0; digit <= mask; start = next[digit++])
		if (next[digit] - start > INSERTION_SORT_ITEMS)
			sort_bucket((char *) scratch + start * width, (char *) items + start * width,
						next[digit] - start);
	insertion_sort(items, scratch, count, width);
}

static pg_attribute_always_inline void
sort(void *items, Size count, Size width, SortFunction sort_large)
{
	Assert(count <= PG_UINT32_MAX);
	if (count <= INSERTION_SORT_ITEMS)
		insertion_sort(items, items, count, width);
	else if (count * width <= STACK_SCRATCH_BYTES)
	{
		uint64 scratch[STACK_SCRATCH_BYTES / sizeof(uint64)];

		sort_large(items, scratch, count);
	}
	else
	{
		void *scratch = MemoryContextAllocHuge(CurrentMemoryContext, count * width);

		sort_large(items, scratch, count);
		pfree(scratch);
	}
}

static void
radix_sort16(void *items, void *scratch, Size count)
{
	radix_sort(items, scratch, count, sizeof(uint16), radix_sort16);
}

static void
radix_sort32(void *items, void *scratch, Size count)
{
	radix_sort(items, scratch, count, sizeof(uint32), radix_sort32);
}

static void
radix_sort64(void *items, void *scratch, Size count)
{
	radix_sort(items, scratch, count, sizeof(uint64), radix_sort64);
}

void
bk_sort_uint16(uint16 *items, Size count)
{
	sort(items, count, sizeof(uint16), radix_sort16);
}

void
bk_sort_uint32(uint32 *items, Size count)
{
	sort(items, count, sizeof(uint32), radix_sort32);
}

void
bk_sort_uint64(uint64 *items, Size count)
{
	sort(items, count, sizeof(uint64), radix_sort64);
}

static void
flip_signs(int64 *items, Size count)
{
	for (Size i = 0; i < count; i++)
		items[i] ^= PG_INT64_MIN;
}

void
bk_sort_int64(int64 *items, Size count)
{
	flip_signs(items, count);
	bk_sort_uint64((uint64 *) items, count);
	flip_signs(items, count);
}

Size
bk_sort_unique_uint64(uint64 *items, Size count)
{
	Size kept = Min(count, 1);

	bk_sort_uint64(items, count);
	for (Size i = 1; i < count; i++)
	{
		items[kept] = items[i];
		kept += items[kept] != items[kept - 1];
	}
	return kept;
}
