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
		shared +=
			container_and_cardinality(BK_CONTAINER(&a->chunks[i]), BK_CONTAINER(&b->chunks[j]));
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
		if (container_intersect(BK_CONTAINER(&a->chunks[i]), BK_CONTAINER(&b->chunks[j])))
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
		/* container_is_subset() would assume that a bitset outnumbers every array. */
		if (j == whole->length || whole->chunks[j].key != chunk->key ||
			whole->chunks[j].count < chunk->count ||
			container_and_cardinality(BK_CONTAINER(chunk), BK_CONTAINER(&whole->chunks[j])) !=
				(int) chunk->count)
			return false;
	}
	return true;
}

bool
bk_set_contains(const BkSet *set, uint64 member)
{
	int64 i = bk_set_seek(set, 0, member >> 16);

	return i < set->length && set->chunks[i].key == member >> 16 &&
		   container_contains(&set->chunks[i].body, (uint16) member, set->chunks[i].type);
}

uint64
bk_set_rank(const BkSet *set, uint64 member)
{
	int64 i = bk_set_seek(set, 0, member >> 16);
	uint64 rank = count_before(set, i);

	if (i < set->length && set->chunks[i].key == member >> 16)
		rank += container_rank(BK_CONTAINER(&set->chunks[i]), (uint16) member);
	return rank;
}

uint64
bk_set_member_at(const BkSet *set, uint64 position)
{
	const BkChunk *chunk = set->chunks;
	uint32 skipped = 0;
	uint32 low = 0;

	for (; position >= chunk->count; chunk++)
		position -= chunk->count;
	container_select(BK_CONTAINER(chunk), &skipped, (uint32) position, &low);
	return bk_chunk_member(chunk, (uint16) low);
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
