/* Bit-sliced counters. */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "audience/counters.h"

static int
bit_length(uint64 number)
{
	return pg_leftmost_one_pos64(number) + 1;
}

int
bk_counters_create(uint64 threshold, BkAccumulator **planes)
{
	int count = bit_length(threshold) + 1;

	*planes = palloc(count * sizeof(BkAccumulator));
	for (int i = 0; i < count; i++)
		bk_accumulator_init(&(*planes)[i], i + 1 < count ? BK_XOR : BK_OR);
	return count;
}

void
bk_counters_add(BkAccumulator *planes, int bit, const BkSet *set)
{
	BkSet carry = planes[bit].op == BK_XOR ? bk_accumulator_overlap(&planes[bit], set) : (BkSet){0};

	bk_accumulator_add(&planes[bit], set);
	if (carry.length > 0)
		bk_counters_add(planes, bit + 1, &carry);
	bk_set_free(&carry);
}

/*
 * Compares from the lowest bit up. Where the threshold has a one, a count needs a one there and
 * enough below; where it has a zero, a one there is enough by itself.
 */
BkSet
bk_counters_at_least(BkAccumulator *planes, uint64 threshold)
{
	int lowest = pg_rightmost_one_pos64(threshold);
	BkSet enough = bk_accumulator_view(&planes[lowest]);

	for (int bit = lowest + 1; bit <= bit_length(threshold); bit++)
	{
		BkSet plane = bk_accumulator_view(&planes[bit]);
		BkSet next = bk_set_combine(threshold >> bit & 1 ? BK_AND : BK_OR, &enough, &plane);

		if (bit > lowest + 1)
			bk_set_free(&enough);
		enough = next;
	}
	return enough;
}
