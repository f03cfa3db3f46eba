/*
 * A draft is a chunk under construction: the running OR or XOR of the chunks that share a key.
 * To keep additions cheap, its array is unsorted and may have repeats, and its bitset is not
 * counted. Finishing a draft puts that right, and it can be added to again afterwards.
 *
 * Additions run in the memory context that holds the draft.
 */
#ifndef BITKIT_ROARING_CORE_DRAFT_H
#define BITKIT_ROARING_CORE_DRAFT_H

#include "roaring/core/words.h"

/* An array that would pass this many entries becomes a bitset. */
#define BK_DRAFT_ARRAY_MAX 1024

typedef struct BkDraft
{
	BkChunk chunk;
	char status; /* for the hash table */
	bool finished;
} BkDraft;

/* `upcoming`, which may be NULL, is the bitset that will be added to next, and is prefetched. */
extern void bk_draft_add(BkDraft *draft, BkSetOp op, const BkChunk *chunk,
						 const uint64_t *upcoming);

/* Makes the draft's chunk a valid one, which may be empty. */
extern void bk_draft_finish(BkDraft *draft, BkSetOp op, MemoryContext memory);

/* For an OR. */
static inline void
bk_draft_add_member(BkDraft *draft, uint16 low)
{
	BkArrayContainer *list = &draft->chunk.body.array;

	if (draft->chunk.type == BK_BITSET_CONTAINER)
		bk_apply_member(BK_OR, draft->chunk.body.bitset.words, low);
	else if (draft->chunk.type == BK_ARRAY_CONTAINER &&
			 list->cardinality < Min(list->capacity, BK_DRAFT_ARRAY_MAX))
		list->array[list->cardinality++] = low;
	else
	{
		BkChunk single = bk_array_chunk(draft->chunk.key, &low, 1);

		bk_draft_add(draft, BK_OR, &single, NULL);
		return;
	}
	draft->finished = false;
}

#endif
