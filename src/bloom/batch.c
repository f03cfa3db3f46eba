/*
 * Probing a native filter with many keys at once.
 *
 * The time goes into cache misses. About half the cells of a full filter are clear, so a first pass
 * that reads two cells of each key turns away three in four of the absent ones. It has no branch
 * that depends on a cell, and so the processor overlaps its reads.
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

static pg_attribute_always_inline void
probe_stretch(BkBloomKind kind, const BkBloomShape *shape, const uint8 *cells, const uint64 *hashes,
			  Size count, Datum *results)
{
	Places places;
	uint16 remaining[STRETCH];
	Size remaining_count = 0;
	uint32 second = shape->hashes > 1;

	if (bk_has_avx512())
		find_places_avx512(shape, hashes, count, &places);
	else
		find_places(*shape, hashes, count, &places);
	for (Size i = 0; i < count; i++)
	{
		const uint8 *block = cells + places.blocks[i] * BK_BLOOM_BLOCK_BYTES * kind;
		uint64 positions = places.positions[i];

		results[i] = BoolGetDatum(false);
		remaining[remaining_count] = (uint16) i;
		remaining_count += (bk_bloom_cell(kind, block, bk_bloom_position(positions, 0)) != 0) &
						   (bk_bloom_cell(kind, block, bk_bloom_position(positions, second)) != 0);
	}
	for (Size r = 0; r < remaining_count; r++)
	{
		Size i = remaining[r];
		const uint8 *block = cells + places.blocks[i] * BK_BLOOM_BLOCK_BYTES * kind;

		results[i] = BoolGetDatum(bk_bloom_block_has(kind, block, shape->hashes, hashes[i]));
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
