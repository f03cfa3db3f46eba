/* Uniform samples without replacement. */
#include "prelude.h"

#include "common/keys.h"
#include "common/value.h"
#include "roaring/core/accumulator.h"

/* This many searches cost about as much as listing a chunk's members. */
#define SEARCHES_IN_CHUNK 16

/*
 * `size` distinct positions below `population`. Each round draws only as many as are missing, so
 * none overshoots and no position is favoured. The draws are hashes of a counter, which gives a
 * seed the same sample on every machine and PostgreSQL version.
 */
static BkSet
draw_positions(uint64 population, uint64 size, uint64 seed)
{
	BkAccumulator drawn;
	BkSet positions = {0};
	uint64 counter = 0;

	bk_accumulator_init(&drawn, BK_OR);
	for (uint64 missing = size; missing > 0; missing = size - bk_set_count(&positions))
	{
		for (; missing > 0; missing--, counter++)
		{
			uint128 random = XXH3_64bits_withSeed(&counter, sizeof(counter), seed);

			CHECK_FOR_INTERRUPTS();
			bk_accumulator_add_member(&drawn, (uint64) (random * population >> 64));
		}
		positions = bk_accumulator_view(&drawn);
	}
	return positions;
}

static BkSet
members_at(const BkSet *set, const BkSet *positions)
{
	BkMemberCursor cursor = {.set = positions};
	BkAccumulator members;
	uint16 *listed = palloc(BK_CHUNK_SPAN * sizeof(uint16));
	uint64 wanted = 0;
	uint64 chunk_end = 0;
	bool more = bk_next_member(&cursor, &wanted);

	bk_accumulator_init(&members, BK_OR);
	for (const BkChunk *chunk = set->chunks; more; chunk++)
	{
		uint64 chunk_start = chunk_end;

		CHECK_FOR_INTERRUPTS();
		chunk_end += chunk->count;
		for (int taken = 0; more && wanted < chunk_end; taken++)
		{
			uint32 position = (uint32) (wanted - chunk_start);

			if (taken == SEARCHES_IN_CHUNK)
				bk_chunk_to_array(chunk, listed);

			uint16 low = taken < SEARCHES_IN_CHUNK
							 ? bk_container_select(BK_CONTAINER(chunk), position)
							 : listed[position];

			bk_accumulator_add_member(&members, bk_chunk_member(chunk, low));
			more = bk_next_member(&cursor, &wanted);
		}
	}
	return bk_accumulator_view(&members);
}

BkSet
bk_set_sample(const BkSet *set, uint64 size, uint64 seed, BkWidth width)
{
	uint64 population = bk_set_count(set);

	if (size >= population)
		return bk_set_copy(set);

	/* Drawing the members to leave out keeps repeats rare when most are wanted. */
	uint64 draws = Min(size, population - size);
	uint64 least_bytes = Min(2 * draws, population / BITS_PER_BYTE);

	bk_check_size(bk_width_type_name(width), (double) least_bytes, "Take a smaller sample.", NULL);

	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit sample", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	BkSet positions = draw_positions(population, draws, seed);
	BkSet drawn = members_at(set, &positions);

	MemoryContextSwitchTo(caller);

	BkSet sample = draws == size ? bk_set_copy(&drawn) : bk_set_combine(BK_ANDNOT, set, &drawn);

	MemoryContextDelete(scratch);
	return sample;
}
