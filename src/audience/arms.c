/* Users repeat this computation in their own programs, so its results can never change. */
#include "prelude.h"

#include "audience/arms.h"
#include "common/keys.h"
#include "common/value.h"

/* Where each arm's part of [0, 1) ends. The last is exactly 1. */
static double *
arm_ends(const double *weights, int count)
{
	double *ends = palloc(count * sizeof(double));
	double sum = 0;

	for (int i = 0; i < count; i++)
		ends[i] = sum += weights[i];
	for (int i = 0; i < count; i++)
		ends[i] /= sum;
	return ends;
}

/* The top 53 bits of the hash, which a double holds exactly. */
static inline double
point_of(int64 id, uint64 seed)
{
	return (double) (int64) (XXH3_64bits_withSeed(&id, sizeof(id), seed) >> 11) * 0x1p-53;
}

/* The first arm that ends after the point. The search has no branch that depends on the point. */
static inline int
arm_of(double point, const double *ends, int count)
{
	int first = 0;

	for (; count > 1; count -= count / 2)
		first += ends[first + count / 2 - 1] <= point ? count / 2 : 0;
	return first;
}

/*
 * Long runs take no space, but their arms do. Refuses at once a set whose arms could not be stored,
 * going by how many members of each full chunk an arm gets, or how many it lacks if those are
 * fewer.
 */
static void
check_expected_size(const BkSet *set, BkWidth width, const double *ends, int count)
{
	int64 full_chunks = 0;
	double chunk_bytes = 0;

	for (int64 i = 0; i < set->length; i++)
		full_chunks += set->chunks[i].count == BK_CHUNK_SPAN;
	for (int i = 0; i < count; i++)
	{
		double share = ends[i] - (i > 0 ? ends[i - 1] : 0);

		chunk_bytes += Min(Min(share, 1 - share) * BK_CHUNK_SPAN * sizeof(uint16), BK_BITSET_BYTES);
	}
	bk_check_size(psprintf("%s[]", bk_width_type_name(width)), (double) full_chunks * chunk_bytes,
				  "Split the bitmap a range at a time.", NULL);
}

BkAccumulator *
bk_split_into_arms(const BkSet *set, BkWidth width, const double *weights, int count,
				   const char *salt, Size salt_length)
{
	const double *ends = arm_ends(weights, count);
	uint64 seed = XXH3_64bits(salt, salt_length);
	BkAccumulator *arms = palloc(count * sizeof(BkAccumulator));
	BkMemberCursor cursor = {.set = set};
	uint64 member;

	check_expected_size(set, width, ends, count);
	for (int i = 0; i < count; i++)
		bk_accumulator_init(&arms[i], BK_OR);
	while (bk_next_member(&cursor, &member))
	{
		double point = point_of(bk_member_to_number(member, width), seed);

		bk_accumulator_add_member(&arms[arm_of(point, ends, count)], member);
	}
	return arms;
}
