/* Equality, order and hashing, all by members: one set has many stored forms. */
#include "prelude.h"

#include "common/keys.h"
#include "roaring/core/set.h"

static bool
same_members(const BkChunk *a, const BkChunk *b)
{
	return a->key == b->key && bk_chunk_equals(a, b);
}

static int64
count_equal_chunks(const BkSet *a, const BkSet *b)
{
	int64 i = 0;

	for (; i < a->length && i < b->length && same_members(&a->chunks[i], &b->chunks[i]); i++)
		CHECK_FOR_INTERRUPTS();
	return i;
}

bool
bk_set_equals(const BkSet *a, const BkSet *b)
{
	return a->length == b->length && count_equal_chunks(a, b) == a->length;
}

/* The least member that only one of two different chunks has. */
static uint16
first_difference(const BkChunk *a, const BkChunk *b)
{
	uint16 a_min = bk_container_minimum(BK_CONTAINER(a));
	uint16 b_min = bk_container_minimum(BK_CONTAINER(b));

	if (a_min != b_min)
		return Min(a_min, b_min);

	BkChunk difference = bk_chunk_combine(BK_XOR, a, b);

	return bk_container_minimum(BK_CONTAINER(&difference));
}

int
bk_set_compare(const BkSet *a, const BkSet *b)
{
	int64 i = count_equal_chunks(a, b);

	if (i == a->length || i == b->length)
		return (i < a->length) - (i < b->length);
	if (a->chunks[i].key != b->chunks[i].key)
		return a->chunks[i].key < b->chunks[i].key ? -1 : 1;

	/* The set that has this member sorts first, unless the other one ends before it. */
	uint16 low = first_difference(&a->chunks[i], &b->chunks[i]);
	bool in_a = bk_container_contains(BK_CONTAINER(&a->chunks[i]), low);
	const BkSet *other = in_a ? b : a;
	bool other_ends =
		i + 1 == other->length && bk_container_maximum(BK_CONTAINER(&other->chunks[i])) < low;

	return in_a == other_ends ? 1 : -1;
}

/* Hash indexes and hash partitions store this, so it can never change. */
uint64
bk_set_hash(const BkSet *set, uint64 seed)
{
	union
	{
		uint16 members[BK_ARRAY_MAX];
		uint64_t words[BK_BITSET_WORDS];
	} body;
	uint64 hash = seed;

	for (int64 i = 0; i < set->length; i++)
	{
		const BkChunk *chunk = &set->chunks[i];
		Size size = chunk->count == BK_CHUNK_SPAN ? 0 : Min(2 * chunk->count, BK_BITSET_BYTES);

		CHECK_FOR_INTERRUPTS();
		if (chunk->count <= BK_ARRAY_MAX)
			bk_chunk_to_array(chunk, body.members);
		else if (size > 0)
			bk_chunk_to_words(chunk, body.words);
		hash = XXH3_64bits_withSeed(&body, size, hash + chunk->key);
	}
	return hash;
}
