/* A set of key hashes. */
#include "prelude.h"

#include "bloom/hash_set.h"

#define BATCH 32

static inline uint64
hash_at(const void *hashes, Size index)
{
	return bk_load64((const char *) hashes + index * sizeof(uint64));
}

void
bk_hash_set_add_all(BkHashSet *set, const void *hashes, Size count)
{
	/* They may come in another set's slot order, and would pile up in a table that is too small. */
	uint64 slots = (set->members + count) * 5 / 4;
	bool found;

	if (slots > set->size)
		bk_hash_set_grow(set, slots);
	for (Size first = 0; first < count; first += BATCH)
	{
		Size end = Min(first + BATCH, count);

		CHECK_FOR_INTERRUPTS();
		for (Size i = first; i < end; i++)
			__builtin_prefetch(&set->data[hash_at(hashes, i) & set->sizemask], 1);
		for (Size i = first; i < end; i++)
			bk_hash_set_insert(set, hash_at(hashes, i), &found);
	}
}

void *
bk_hash_set_list(BkHashSet *set, void *hashes)
{
	char *end = hashes;
	bk_hash_set_iterator slots;
	const BkHashSlot *slot;

	bk_hash_set_start_iterate(set, &slots);
	while ((slot = bk_hash_set_iterate(set, &slots)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		bk_store64(end, slot->hash);
		end += sizeof(uint64);
	}
	return end;
}
