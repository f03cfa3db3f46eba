/* Set algebra and positions. */
#include "prelude.h"

#include "roaring/core/set.h"

void
bk_set_reserve(BkSet *set, int64 capacity)
{
	Size size = capacity * sizeof(BkChunk);

	set->chunks = set->chunks != NULL ? repalloc_huge(set->chunks, size)
									  : MemoryContextAllocHuge(CurrentMemoryContext, size);
	set->capacity = capacity;
}

BkSet
bk_set_of_sorted(const uint64 *members, uint32 count)
{
	uint16 *lows = palloc(count * sizeof(uint16));
	uint32 *starts = palloc((count + 1) * sizeof(uint32));
	uint64 key = PG_UINT64_MAX;
	BkSet view = {0};

	/* Where a chunk ends cannot be predicted, so this loop has no branch. */
	for (uint32 i = 0; i < count; i++)
	{
		lows[i] = (uint16) members[i];
		starts[view.length] = i;
		view.length += members[i] >> 16 != key;
		key = members[i] >> 16;
	}
	starts[view.length] = count;
	bk_set_reserve(&view, view.length);
	for (int64 i = 0; i < view.length; i++)
	{
		BkChunk *chunk = &view.chunks[i];

		bk_init_array_chunk(chunk, members[starts[i]] >> 16, lows + starts[i],
							starts[i + 1] - starts[i]);
		if (unlikely(chunk->count > BK_ARRAY_MAX))
		{
			uint64_t *words = bk_alloc_words();

			bk_chunk_to_words(chunk, words);
			*chunk = bk_bitset_chunk(chunk->key, words, (int) chunk->count);
		}
	}
	return view;
}

static void
append_copies(BkSet *result, const BkSet *set, int64 from, int64 to)
{
	for (int64 i = from; i < to; i++)
		bk_set_append(result, bk_chunk_copy(&set->chunks[i]));
}

BkSet
bk_set_copy(const BkSet *set)
{
	BkSet copy = {0};

	bk_set_reserve(&copy, set->length);
	append_copies(&copy, set, 0, set->length);
	return copy;
}

void
bk_set_free(BkSet *set)
{
	for (int64 i = 0; i < set->length; i++)
		bk_chunk_free(&set->chunks[i]);
	if (set->chunks != NULL)
		pfree(set->chunks);
	*set = (BkSet){0};
}

int64
bk_set_seek(const BkSet *set, int64 from, uint64 key)
{
	int64 to = set->length;

	/* In a merge of similar sets, the next chunk is usually the one. */
	for (int step = 0; step < 2; step++, from++)
		if (from == to || set->chunks[from].key >= key)
			return from;
	while (from < to)
	{
		int64 middle = from + (to - from) / 2;

		if (set->chunks[middle].key < key)
			from = middle + 1;
		else
			to = middle;
	}
	return from;
}

/* Advances two indexes to the next key that both sets have. */
static bool
find_shared_key(const BkSet *a, int64 *i, const BkSet *b, int64 *j)
{
	while (*i < a->length && *j < b->length)
	{
		CHECK_FOR_INTERRUPTS();
		if (a->chunks[*i].key == b->chunks[*j].key)
			return true;
		if (a->chunks[*i].key < b->chunks[*j].key)
			*i = bk_set_seek(a, *i, b->chunks[*j].key);
		else
			*j = bk_set_seek(b, *j, a->chunks[*i].key);
	}
	return false;
}

BkSet
bk_set_combine(BkSetOp op, const BkSet *a, const BkSet *b)
{
	bool keeps_left = op != BK_AND;
	bool keeps_right = op == BK_OR || op == BK_XOR;
	BkSet result = {0};
	int64 i = 0;
	int64 j = 0;

	while (i < a->length && j < b->length)
	{
		int64 i_end = bk_set_seek(a, i, b->chunks[j].key);
		int64 j_end = bk_set_seek(b, j, a->chunks[i].key);

		CHECK_FOR_INTERRUPTS();
		if (i_end == i && j_end == j)
		{
			bk_set_append(&result, bk_chunk_combine(op, &a->chunks[i++], &b->chunks[j++]));
			continue;
		}
		/* Only one side has advanced. */
		if (keeps_left)
			append_copies(&result, a, i, i_end);
		if (keeps_right)
			append_copies(&result, b, j, j_end);
		i = i_end;
		j = j_end;
	}
	if (keeps_left)
		append_copies(&result, a, i, a->length);
	if (keeps_right)
		append_copies(&result, b, j, b->length);
	return result;
}

/*
 * Puts each of `changed` in the place of the chunk with its key, or where that would be. Works from
 * the end, into the room for `added` new chunks, and then closes the gaps of the emptied ones.
 */
static void
replace_chunks(BkSet *set, const BkChunk *changed, int64 count, int64 added)
{
	int64 unmoved = set->length;
	int64 first_gap = set->length += added;

	for (int64 i = count - 1; i >= 0; i--)
	{
		int64 at = bk_set_seek(&(BkSet){set->chunks, unmoved, unmoved}, 0, changed[i].key);
		bool replaces = at < unmoved && set->chunks[at].key == changed[i].key;
		int64 after = at + replaces;

		if (replaces)
			bk_chunk_free(&set->chunks[at]);
		if (added > 0)
			memmove(set->chunks + after + added, set->chunks + after,
					(unmoved - after) * sizeof(BkChunk));
		added -= !replaces;
		set->chunks[at + added] = changed[i];
		first_gap = changed[i].count == 0 ? at + added : first_gap;
		unmoved = at;
	}

	int64 end = set->length;

	set->length = first_gap;
	for (int64 i = first_gap; i < end; i++)
		if (set->chunks[i].count > 0)
			set->chunks[set->length++] = set->chunks[i];
}

void
bk_set_change(BkSetOp op, BkSet *set, const BkSet *operand)
{
	BkChunk *changed =
		MemoryContextAllocHuge(CurrentMemoryContext, operand->length * sizeof(BkChunk));
	int64 count = 0;
	int64 added = 0;

	Assert(op != BK_AND);
	for (int64 i = 0, j = 0; j < operand->length; j++)
	{
		const BkChunk *chunk = &operand->chunks[j];

		CHECK_FOR_INTERRUPTS();
		i = bk_set_seek(set, i, chunk->key);
		if (i < set->length && set->chunks[i].key == chunk->key)
			changed[count++] = bk_chunk_combine(op, &set->chunks[i], chunk);
		else if (op != BK_ANDNOT)
		{
			changed[count++] = bk_chunk_copy(chunk);
			added++;
		}
	}
	if (set->length + added > set->capacity)
		bk_set_reserve(set, 2 * set->length + added);
	replace_chunks(set, changed, count, added);
	pfree(changed);
}

static uint64
count_before(const BkSet *set, int64 end)
{
	uint64 count = 0;

	for (int64 i = 0; i < end; i++)
		count += set->chunks[i].count;
	return count;
}

uint64
bk_set_count(const BkSet *set)
{
	return count_before(set, set->length);
}

uint64
bk_set_combined_count(BkSetOp op, const BkSet *a, const BkSet *b)
{
	uint64 shared = 0;

	for (int64 i = 0, j = 0; find_shared_key(a, &i, b, &j); i++, j++)
		shared += bk_chunk_shared_count(&a->chunks[i], &b->chunks[j]);
	if (op == BK_AND)
		return shared;
	if (op == BK_ANDNOT)
		return bk_set_count(a) - shared;
	return bk_set_count(a) + bk_set_count(b) - (op == BK_XOR ? 2 * shared : shared);
}

bool
bk_set_intersects(const BkSet *a, const BkSet *b)
{
	for (int64 i = 0, j = 0; find_shared_key(a, &i, b, &j); i++, j++)
		if (bk_chunk_intersects(&a->chunks[i], &b->chunks[j]))
			return true;
	return false;
}

bool
bk_set_is_subset(const BkSet *part, const BkSet *whole)
{
	for (int64 i = 0, j = 0; i < part->length; i++, j++)
	{
		const BkChunk *chunk = &part->chunks[i];

		CHECK_FOR_INTERRUPTS();
		j = bk_set_seek(whole, j, chunk->key);
		if (j == whole->length || whole->chunks[j].key != chunk->key ||
			whole->chunks[j].count < chunk->count ||
			bk_chunk_shared_count(chunk, &whole->chunks[j]) != chunk->count)
			return false;
	}
	return true;
}

bool
bk_set_contains(const BkSet *set, uint64 member)
{
	int64 i = bk_set_seek(set, 0, member >> 16);

	return i < set->length && set->chunks[i].key == member >> 16 &&
		   bk_container_contains(BK_CONTAINER(&set->chunks[i]), (uint16) member);
}

uint64
bk_set_rank(const BkSet *set, uint64 member)
{
	int64 i = bk_set_seek(set, 0, member >> 16);
	uint64 rank = count_before(set, i);

	if (i < set->length && set->chunks[i].key == member >> 16)
		rank += bk_container_rank(BK_CONTAINER(&set->chunks[i]), (uint16) member);
	return rank;
}

uint64
bk_set_member_at(const BkSet *set, uint64 position)
{
	const BkChunk *chunk = set->chunks;

	for (; position >= chunk->count; chunk++)
		position -= chunk->count;
	Assert(chunk < set->chunks + set->length);
	return bk_chunk_member(chunk, bk_container_select(BK_CONTAINER(chunk), (uint32) position));
}

bool
bk_member_cursor_refill(BkMemberCursor *cursor)
{
	CHECK_FOR_INTERRUPTS();
	if (cursor->next_chunk == cursor->set->length)
		return false;

	const BkChunk *chunk = &cursor->set->chunks[cursor->next_chunk++];

	if (chunk->count > cursor->room)
	{
		cursor->room = 2 * chunk->count;
		cursor->lows = palloc(cursor->room * sizeof(uint16));
	}
	bk_chunk_to_array(chunk, cursor->lows);
	cursor->at = 0;
	cursor->count = chunk->count;
	return true;
}
