/* Stretches of consecutive members. */
#include "prelude.h"

#include "roaring/core/set.h"

/* The next run within one chunk, which stays the next until the cursor is advanced. */
static bool
peek(BkRunCursor *cursor, BkRange *run)
{
	if (cursor->at == cursor->count)
	{
		CHECK_FOR_INTERRUPTS();
		if (cursor->next_chunk == cursor->set->length)
			return false;

		const BkChunk *next = &cursor->set->chunks[cursor->next_chunk++];
		int needed = bk_chunk_run_count(next);

		if (cursor->runs == NULL || needed > cursor->room)
		{
			cursor->room = 2 * needed;
			cursor->runs = palloc(cursor->room * sizeof(BkChunkRun));
		}
		cursor->count = bk_chunk_to_runs(next, cursor->runs);
		cursor->at = 0;
	}
	run->first = bk_chunk_member(&cursor->set->chunks[cursor->next_chunk - 1],
								 cursor->runs[cursor->at].value);
	run->last = run->first + cursor->runs[cursor->at].length;
	return true;
}

bool
bk_next_run(BkRunCursor *cursor, BkRange *run)
{
	BkRange next;

	if (!peek(cursor, run))
		return false;
	for (cursor->at++; peek(cursor, &next) && next.first == run->last + 1; cursor->at++)
		run->last = next.last;
	return true;
}

uint64
bk_set_longest_run(const BkSet *set)
{
	BkRunCursor cursor = {.set = set};
	BkRange run;
	uint64 longest = 0;

	while (bk_next_run(&cursor, &run))
		longest = Max(longest, run.last - run.first + 1);
	return longest;
}

uint64
bk_set_run_ending_at(const BkSet *set, uint64 member)
{
	if (!bk_set_contains(set, member))
		return 0;

	/* The run starts no earlier than in the chunk before the full ones that lead up to it. */
	int64 start = bk_set_seek(set, 0, member >> 16);

	for (; start > 0 && set->chunks[start - 1].key + 1 == set->chunks[start].key; start--)
		if (set->chunks[start].key != member >> 16 && set->chunks[start].count < BK_CHUNK_SPAN)
			break;

	BkRunCursor cursor = {.set = set, .next_chunk = start};
	BkRange run = {0};

	while (bk_next_run(&cursor, &run) && run.last < member)
		continue;
	return member - run.first + 1;
}
