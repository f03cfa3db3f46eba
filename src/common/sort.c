/*
 * A radix sort that starts from the highest bits in which the keys differ, and takes about as many
 * buckets as there are items. Hashes and ids alike then need one or two passes before the buckets
 * are small enough for an insertion sort.
 *
 * Every function takes `width`, the bytes of an item, which inlining makes a constant.
 */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "common/sort.h"

#define INSERTION_SORT_ITEMS 24
#define MAX_DIGIT_BITS 11
#define STACK_SCRATCH_BYTES 4096
#define INTERRUPTIBLE_ITEMS 65536

/* So many records fit in the processor's cache together with a copy. More are moved in place. */
#define MAX_COPIED_RECORDS 16384
#define IN_PLACE_DIGIT_BITS 8
#define PREFETCH_RECORDS 8

StaticAssertDecl(MAX_COPIED_RECORDS < INTERRUPTIBLE_ITEMS, "a cancel must not lose a record");

typedef void (*SortFunction)(void *items, void *scratch, Size count);

/* The bits of the key by which one pass divides its items into buckets. */
typedef struct Digit
{
	int word; /* 1 for the second number of a record */
	int shift;
	uint32 mask; /* 0 if the items are in order already */
} Digit;

static pg_attribute_always_inline char *
item_at(const void *items, Size at, Size width)
{
	return (char *) items + at * width;
}

static pg_attribute_always_inline uint64
word_of(const char *item, int word, Size width)
{
	uint64 number = 0;

	if (width == BK_SORT_RECORD_BYTES)
		return bk_load64(item + word * sizeof(uint64));
	memcpy(&number, item, width);
	return number;
}

static pg_attribute_always_inline bool
precedes(const char *a, const char *b, Size width)
{
	if (width != BK_SORT_RECORD_BYTES)
		return word_of(a, 0, width) < word_of(b, 0, width);
	return ((uint128) word_of(a, 0, width) << 64 | word_of(a, 1, width)) <
		   ((uint128) word_of(b, 0, width) << 64 | word_of(b, 1, width));
}

static pg_attribute_always_inline uint32
bucket_of(const char *item, Digit digit, Size width)
{
	return (word_of(item, digit.word, width) >> digit.shift) & digit.mask;
}

/* `to` may be `from`. */
static pg_attribute_always_inline void
insertion_sort(void *to, const void *from, Size count, Size width)
{
	for (Size i = 0; i < count; i++)
	{
		char item[BK_SORT_RECORD_BYTES];
		Size at = i;

		memcpy(item, item_at(from, i, width), width);
		for (; at > 0 && precedes(item, item_at(to, at - 1, width), width); at--)
			memcpy(item_at(to, at, width), item_at(to, at - 1, width), width);
		memcpy(item_at(to, at, width), item, width);
	}
}

static pg_attribute_always_inline Digit
choose_digit(const void *items, Size count, int most_bits, Size width)
{
	uint64 differing[2] = {0};
	bool descends = false;

	for (Size i = 1; i < count; i++)
	{
		const char *before = item_at(items, i - 1, width), *item = item_at(items, i, width);

		differing[0] |= word_of(before, 0, width) ^ word_of(item, 0, width);
		if (width == BK_SORT_RECORD_BYTES)
			differing[1] |= word_of(before, 1, width) ^ word_of(item, 1, width);
		descends |= precedes(item, before, width);
	}
	if (!descends)
		return (Digit){0};

	int word = differing[0] == 0;
	int top = pg_leftmost_one_pos64(differing[word]) + 1;
	int bits = Min(Min(top, most_bits), pg_leftmost_one_pos64(count) + 1);

	return (Digit){word, top - bits, (1U << bits) - 1};
}

static pg_attribute_always_inline void
radix_sort(void *items, void *scratch, Size count, Size width, SortFunction sort_bucket)
{
	Digit digit = choose_digit(items, count, MAX_DIGIT_BITS, width);
	uint32 next[1 << MAX_DIGIT_BITS];

	if (digit.mask == 0)
		return;
	if (count >= INTERRUPTIBLE_ITEMS)
		CHECK_FOR_INTERRUPTS();
	memset(next, 0, (digit.mask + 1) * sizeof(uint32));
	for (Size i = 0; i < count; i++)
		next[bucket_of(item_at(items, i, width), digit, width)]++;
	for (uint32 bucket = 0, start = 0; bucket <= digit.mask; bucket++)
	{
		uint32 size = next[bucket];

		next[bucket] = start;
		start += size;
	}
	for (Size i = 0; i < count; i++)
	{
		const char *item = item_at(items, i, width);

		memcpy(item_at(scratch, next[bucket_of(item, digit, width)]++, width), item, width);
	}
	for (uint32 bucket = 0, start = 0; bucket <= digit.mask; start = next[bucket++])
		if (next[bucket] - start > INSERTION_SORT_ITEMS)
			sort_bucket(item_at(scratch, start, width), item_at(items, start, width),
						next[bucket] - start);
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

static void
radix_sort_records(void *items, void *scratch, Size count)
{
	radix_sort(items, scratch, count, BK_SORT_RECORD_BYTES, radix_sort_records);
}

/*
 * Each swap puts one record into its bucket. What it gets in exchange waits for a later sweep: to
 * follow that at once would make each swap wait for the memory access of the one before.
 */
static pg_noinline void
distribute_in_place(void *records, Size count, Digit digit, const Size *starts)
{
	const Size width = BK_SORT_RECORD_BYTES;
	Size next[1 << IN_PLACE_DIGIT_BITS];

	memcpy(next, starts, sizeof(next));
	for (Size placed = 0; placed < count;)
		for (uint32 bucket = 0; bucket <= digit.mask; bucket++)
		{
			Size first = next[bucket];
			Size end = Min(starts[bucket + 1], first + INTERRUPTIBLE_ITEMS);

			CHECK_FOR_INTERRUPTS();
			for (Size i = first; i < end; i++)
			{
				char moved[BK_SORT_RECORD_BYTES];

				memcpy(moved, item_at(records, i, width), width);

				char *target = item_at(records, next[bucket_of(moved, digit, width)]++, width);

				__builtin_prefetch(target + PREFETCH_RECORDS * width, 1);
				memmove(item_at(records, i, width), target, width);
				memcpy(target, moved, width);
			}
			placed += end - first;
		}
}

static void
sort_many_records(void *records, void *scratch, Size count)
{
	const Size width = BK_SORT_RECORD_BYTES;

	if (count <= MAX_COPIED_RECORDS)
	{
		radix_sort_records(records, scratch, count);
		return;
	}

	Digit digit = choose_digit(records, count, IN_PLACE_DIGIT_BITS, width);
	Size starts[(1 << IN_PLACE_DIGIT_BITS) + 1] = {0};

	if (digit.mask == 0)
		return;
	for (Size i = 0; i < count; i++)
		starts[bucket_of(item_at(records, i, width), digit, width) + 1]++;
	for (uint32 bucket = 0; bucket <= digit.mask; bucket++)
		starts[bucket + 1] += starts[bucket];
	distribute_in_place(records, count, digit, starts);
	for (uint32 bucket = 0; bucket <= digit.mask; bucket++)
	{
		CHECK_FOR_INTERRUPTS();
		sort_many_records(item_at(records, starts[bucket], width), scratch,
						  starts[bucket + 1] - starts[bucket]);
	}
}

void
bk_sort_records(void *records, Size count)
{
	if (count <= MAX_COPIED_RECORDS)
	{
		sort(records, count, BK_SORT_RECORD_BYTES, radix_sort_records);
		return;
	}

	void *scratch = palloc((Size) MAX_COPIED_RECORDS * BK_SORT_RECORD_BYTES);

	sort_many_records(records, scratch, count);
	pfree(scratch);
}
