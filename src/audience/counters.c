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
bk_counters_create(uint64 threshold, BkAccumulator **slices)
{
	int count = bit_length(threshold) + 1;

	*slices = palloc(count * sizeof(BkAccumulator));
	for (int i = 0; i < count; i++)
		bk_accumulator_init(&(*slices)[i], i + 1 < count ? BK_XOR : BK_OR);
	return count;
}

void
bk_counters_add(BkAccumulator *slices, int bit, const BkSet *set)
{
	BkSet carry = slices[bit].op == BK_XOR ? bk_accumulator_overlap(&slices[bit], set) : (BkSet){0};

	bk_accumulator_add(&slices[bit], set);
	if (carry.length > 0)
		bk_counters_add(slices, bit + 1, &carry);
	bk_set_free(&carry);
}

/*
 * Compares from the lowest bit up. Where the threshold has a one, a count needs a one there and
 * enough below; where it has a zero, a one there is enough by itself.
 */
BkSet
bk_counters_at_least(BkAccumulator *slices, int count, uint64 threshold)
{
	int lowest = pg_rightmost_one_pos64(threshold);
	BkSet enough = bk_accumulator_view(&slices[lowest]);

	for (int bit = lowest + 1; bit < count; bit++)
	{
		BkSet slice = bk_accumulator_view(&slices[bit]);
		BkSet next = bk_set_combine(threshold >> bit & 1 ? BK_AND : BK_OR, &enough, &slice);

		if (bit > lowest + 1)
			bk_set_free(&enough);
		enough = next;
	}
	return enough;
}
