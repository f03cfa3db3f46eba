/* Adding to one chunk of a running OR or XOR. */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "common/sort.h"
#include "roaring/core/draft.h"

/* A few members are often added to an array that is in order, and then only those are sorted. */
static void
sort_members(uint16 *members, int count)
{
	uint16 rest[BK_DRAFT_ARRAY_MAX / 2];
	int ordered = Min(count, 1);

	while (ordered < count && members[ordered - 1] <= members[ordered])
		ordered++;

	int left = count - ordered;

	if (left > Min(ordered, (int) lengthof(rest)))
	{
		bk_sort_uint16(members, count);
		return;
	}
	bk_sort_uint16(memcpy(rest, members + ordered, left * sizeof(uint16)), left);
	for (; left > 0; left--)
	{
		for (; ordered > 0 && members[ordered - 1] > rest[left - 1]; ordered--)
			members[ordered - 1 + left] = members[ordered - 1];
		members[ordered - 1 + left] = rest[left - 1];
	}
}

/* Under XOR, repeats cancel in pairs. */
static void
sort_array(BkSetOp op, BkChunk *chunk)
{
	BkArrayContainer *list = &chunk->body.array;
	int kept = 0;

	sort_members(list->array, list->cardinality);
	for (int i = 0; i < list->cardinality; i++)
		if (kept == 0 || list->array[kept - 1] != list->array[i])
			list->array[kept++] = list->array[i];
		else if (op == BK_XOR)
			kept--;
	chunk->count = list->cardinality = kept;
}

void
bk_draft_finish(BkDraft *draft, BkSetOp op, MemoryContext memory)
{
	if (draft->finished)
		return;

	MemoryContext caller = MemoryContextSwitchTo(memory);

	if (draft->chunk.type == BK_ARRAY_CONTAINER)
		sort_array(op, &draft->chunk);
	else
		bk_chunk_recount_bitset(&draft->chunk);
	MemoryContextSwitchTo(caller);
	draft->finished = true;
	Assert(draft->chunk.count == 0 || bk_chunk_is_valid(&draft->chunk));
}

static void
replace_chunk(BkDraft *draft, BkChunk chunk)
{
	bk_chunk_free(&draft->chunk);
	draft->chunk = chunk;
	draft->finished = true;
}

static void
append_to_array(BkArrayContainer *list, const BkArrayContainer *more)
{
	if (list->cardinality + more->cardinality > list->capacity)
	{
		int capacity = (int) pg_nextpower2_32(Max(list->cardinality + more->cardinality, 4));

		list->array = repalloc(list->array, capacity * sizeof(uint16));
		list->capacity = capacity;
	}
	memcpy(list->array + list->cardinality, more->array, more->cardinality * sizeof(uint16));
	list->cardinality += more->cardinality;
}

/* An array that was full of repeats comes back as a short array. */
static BkChunk
merge_in_words(BkSetOp op, const BkChunk *list, const BkChunk *chunk)
{
	uint64_t *words = memset(bk_alloc_words(), 0, BK_BITSET_BYTES);
	BkChunk bitset = bk_bitset_chunk(list->key, words, 0);

	bk_apply_chunk(op, words, list, NULL);
	bk_apply_chunk(op, words, chunk, NULL);
	bk_chunk_recount_bitset(&bitset);
	return bitset;
}

void
bk_draft_add(BkDraft *draft, BkSetOp op, const BkChunk *chunk, const uint64_t *upcoming)
{
	BkChunk *own = &draft->chunk;

	/* Runs stay runs: as bitsets, a long range would take 500 times the memory. */
	if (own->type == BK_ARRAY_CONTAINER && chunk->type == BK_RUN_CONTAINER)
		bk_draft_finish(draft, op, CurrentMemoryContext);

	if (draft->finished && own->count == 0)
		replace_chunk(draft, bk_chunk_copy(chunk));
	else if (own->type == BK_BITSET_CONTAINER)
	{
		bk_apply_chunk(op, own->body.bitset.words, chunk, upcoming);
		draft->finished = false;
	}
	else if (own->type == BK_RUN_CONTAINER || chunk->type == BK_RUN_CONTAINER)
		replace_chunk(draft, bk_chunk_combine(op, own, chunk));
	else if (chunk->type == BK_ARRAY_CONTAINER &&
			 own->body.array.cardinality + chunk->count <= BK_DRAFT_ARRAY_MAX)
	{
		append_to_array(&own->body.array, &chunk->body.array);
		draft->finished = false;
	}
	else
		replace_chunk(draft, merge_in_words(op, own, chunk));
}
