/*
 * The 32-bit numbers that one group has seen. A small set is a list, from which repeats are removed
 * whenever it is full. A large one is a Roaring bitmap, and the list only collects its additions.
 */
#ifndef BITKIT_SCAN_GROUP_NUMBER_SET_H
#define BITKIT_SCAN_GROUP_NUMBER_SET_H

#include "roaring/core/draft_table.h"

/* Zeros are an empty set. It is freed with the memory context that it was given. */
typedef struct BkNumberSet
{
	uint32 *list;
	uint32 length;
	uint32 room;
	BkDraftTable *bitmap;
} BkNumberSet;

extern void bk_number_set_make_room(BkNumberSet *set, MemoryContext memory);

static inline void
bk_number_set_add(BkNumberSet *set, uint32 number, MemoryContext memory)
{
	if (unlikely(set->length == set->room))
		bk_number_set_make_room(set, memory);
	set->list[set->length++] = number;
}

extern void bk_number_set_add_all(BkNumberSet *set, const uint64 *numbers, int count,
								  MemoryContext memory);

/* Leaves each number once, either in the list or in what it returns, which borrows from the set. */
extern BkSet bk_number_set_settle(BkNumberSet *set);

#endif
