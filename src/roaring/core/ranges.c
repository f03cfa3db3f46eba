/* Operations on ranges of members, a chunk at a time. */
#include "prelude.h"

#include "common/value.h"
#include "roaring/core/set.h"

/* The least that a stored run container takes: key, count, offset, run count and one run. */
#define RUN_CONTAINER_BYTES 14

/* The part of a range that falls under `key`. The chunk borrows `run`. */
static BkChunk
range_chunk(BkRange range, uint64 key, BkChunkRun *run)
{
	uint16 first = key == range.first >> 16 ? (uint16) range.first : 0;
	uint16 last = key == range.last >> 16 ? (uint16) range.last : BK_CHUNK_LAST;

	*run = (BkChunkRun){first, last - first};
	return bk_run_chunk(key, run, 1, run->length + 1);
}

static void
append_combined(BkSet *result, BkSetOp op, const BkChunk *chunk, BkRange range)
{
	BkChunkRun run;
	BkChunk span = range_chunk(range, chunk->key, &run);

	if (span.count < BK_CHUNK_SPAN || op == BK_XOR)
		bk_set_append(result, bk_chunk_combine(op, chunk, &span));
	else if (op != BK_ANDNOT)
		bk_set_append(result, bk_chunk_copy(op == BK_AND ? chunk : &span));
}

BkSet
bk_set_combine_range(BkSetOp op, const BkSet *set, BkRange range, BkWidth width)
{
	bool adds = op == BK_OR || op == BK_XOR;
	uint64 key = range.first >> 16;
	uint64 end_key = (range.last >> 16) + 1;
	int64 inside = bk_set_seek(set, 0, key);
	int64 after = bk_set_seek(set, inside, end_key);
	BkSet result = {0};

	if (adds)
	{
		int64 new_chunks = (int64) (end_key - key) - (after - inside);

		bk_check_size(bk_width_type_name(width), (double) new_chunks * RUN_CONTAINER_BYTES,
					  "Use a shorter range.", NULL);
		bk_set_reserve(&result, set->length + new_chunks);
	}
	for (int64 i = 0; op != BK_AND && i < inside; i++)
		bk_set_append(&result, bk_chunk_copy(&set->chunks[i]));
	for (int64 i = inside; i <= after; i++, key++)
	{
		for (uint64 gap_end = i < after ? set->chunks[i].key : end_key; adds && key < gap_end;
			 key++)
		{
			BkChunkRun run;
			BkChunk span = range_chunk(range, key, &run);

			bk_set_append(&result, bk_chunk_copy(&span));
		}
		if (i < after)
			append_combined(&result, op, &set->chunks[i], range);
	}
	for (int64 i = after; op != BK_AND && i < set->length; i++)
		bk_set_append(&result, bk_chunk_copy(&set->chunks[i]));
	return result;
}
