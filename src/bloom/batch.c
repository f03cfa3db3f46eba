/*
 * Probing a native filter with many keys at once.
 *
 * The time goes into cache misses. About half the cells of a full filter are clear, so a first pass
 * that reads two cells of each key turns away three in four of the absent ones. Each pass first
 * prefetches its cells for a whole stretch of keys, so that the misses overlap.
 */
#include "prelude.h"

#include "bloom/batch.h"
#include "bloom/cells.h"
#include "common/vector.h"

#define STRETCH 256

/* The block of each key in a stretch, and its first five positions there. */
typedef struct Places
{
	uint64 blocks[STRETCH];
	uint64 positions[STRETCH];
} Places;

static pg_attribute_always_inline void
place_key(const BkBloomShape *shape, uint64 hash, Places *places, Size i)
{
	places->blocks[i] = bk_bloom_block_of(shape, hash);
	places->positions[i] = bk_bloom_next_positions(&hash);
}

static pg_attribute_always_inline void
find_places(BkBloomShape shape, const uint64 *restrict hashes, Size count, Places *restrict places)
{
	BK_VECTOR_LOOP(i, count, place_key(&shape, hashes[i], places, i));
}

static BK_AVX512 __attribute__((flatten)) void
find_places_avx512(const BkBloomShape *shape, const uint64 *restrict hashes, Size count,
				   Places *restrict places)
{
	find_places(*shape, hashes, count, places);
}

static pg_attribute_always_inline const uint8 *
block_at(BkBloomKind kind, const uint8 *cells, const Places *places, Size i)
{
	return cells + places->blocks[i] * BK_BLOOM_BLOCK_BYTES * kind;
}

static pg_attribute_always_inline void
prefetch_cells(BkBloomKind kind, const uint8 *block, uint64 positions, uint32 first, uint32 end)
{
#pragma GCC unroll 5
	for (uint32 i = first; i < end; i++)
		__builtin_prefetch(block + bk_bloom_position(positions, i) * kind / 8);
}

/* Lists the keys whose first cells are set, and returns how many. */
static pg_attribute_always_inline Size
test_first_cells(BkBloomKind kind, const uint8 *cells, const Places *places, Size count,
				 uint32 second, uint16 *remaining)
{
	Size remaining_count = 0;

	for (Size i = 0; i < count; i++)
		prefetch_cells(kind, block_at(kind, cells, places, i), places->positions[i], 0, 2);
	for (Size i = 0; i < count; i++)
	{
		const uint8 *block = block_at(kind, cells, places, i);
		uint64 positions = places->positions[i];

		remaining[remaining_count] = (uint16) i;
		remaining_count += (bk_bloom_cell(kind, block, bk_bloom_position(positions, 0)) != 0) &
						   (bk_bloom_cell(kind, block, bk_bloom_position(positions, second)) != 0);
	}
	return remaining_count;
}

static pg_attribute_always_inline void
probe_stretch(BkBloomKind kind, const BkBloomShape *shape, const uint8 *cells, const uint64 *hashes,
			  Size count, Datum *results)
{
	uint16 remaining[STRETCH] = {0};
	Places places;

	if (bk_has_avx512())
		find_places_avx512(shape, hashes, count, &places);
	else
		find_places(*shape, hashes, count, &places);
	memset(results, 0, count * sizeof(Datum));
	count = test_first_cells(kind, cells, &places, count, shape->hashes > 1, remaining);
	for (Size r = 0; r < count; r++)
	{
		Size i = remaining[r];
		const uint8 *block = block_at(kind, cells, &places, i);
		uint64 state = hashes[i];

		/* The rest of seven cells, which is what a key has at the default error rate. */
		prefetch_cells(kind, block, bk_bloom_next_positions(&state), 2, 5);
		prefetch_cells(kind, block, bk_bloom_next_positions(&state), 0, 2);
	}
	for (Size r = 0; r < count; r++)
	{
		Size i = remaining[r];

		results[i] = BoolGetDatum(
			bk_bloom_block_has(kind, block_at(kind, cells, &places, i), shape->hashes, hashes[i]));
	}
}

void
bk_bloom_probe_hashes(const BkBloomShape *shape, const uint8 *cells, const uint64 *hashes,
					  Size count, Datum *results)
{
	Assert(!bk_bloom_is_imported(shape));
	for (Size done = 0; done < count; done += STRETCH)
	{
		Size length = Min(STRETCH, count - done);

		if (shape->kind == BK_BLOOM_PLAIN)
			probe_stretch(BK_BLOOM_PLAIN, shape, cells, hashes + done, length, results + done);
		else
			probe_stretch(BK_BLOOM_COUNTING, shape, cells, hashes + done, length, results + done);
	}
}
