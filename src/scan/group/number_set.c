/* The numbers that one group has seen. */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "scan/group/number_set.h"
#include "scan/read/batch.h"

#define FIRST_ROOM 4
#define FAST_GROWING_ROOM 64
#define LONGEST_LIST 4096
#define ROOM_BESIDE_BITMAP 256

/* No number is this. */
#define EMPTY PG_UINT32_MAX

static void
remove_repeats(BkNumberSet *set)
{
	uint32 seen[4 * LONGEST_LIST];
	uint32 kept = 0;

	if (set->length < 2)
		return;

	int bits = pg_ceil_log2_32(set->length) + 2;

	memset(seen, 0xFF, sizeof(uint32) << bits);
	for (uint32 i = 0; i < set->length; i++)
	{
		uint32 number = set->list[i], at = number * 0x9E3779B1U >> (32 - bits);

		while (unlikely((seen[at] != EMPTY) & (seen[at] != number)))
			at = (at + 1) & ((1U << bits) - 1);
		set->list[kept] = number;
		kept += seen[at] == EMPTY;
		seen[at] = number;
	}
	set->length = kept;
}

static void
empty_into_bitmap(BkNumberSet *set)
{
	uint64 members[ROOM_BESIDE_BITMAP];

	for (uint32 first = 0; first < set->length; first += ROOM_BESIDE_BITMAP)
	{
		uint32 count = Min(set->length - first, ROOM_BESIDE_BITMAP);

		for (uint32 i = 0; i < count; i++)
			members[i] = set->list[first + i];
		bk_drafts_add_members(set->bitmap, members, count);
	}
	set->length = 0;
}

static void
resize(BkNumberSet *set, uint32 room, MemoryContext memory)
{
	uint32 *list = MemoryContextAlloc(memory, room * sizeof(uint32));

	if (set->room > 0)
	{
		memcpy(list, set->list, set->length * sizeof(uint32));
		pfree(set->list);
	}
	set->list = list;
	set->room = room;
}

void
bk_number_set_make_room(BkNumberSet *set, MemoryContext memory)
{
	if (set->bitmap != NULL)
	{
		empty_into_bitmap(set);
		return;
	}
	remove_repeats(set);
	if (set->length < set->room / 2)
		return;
	if (set->room < LONGEST_LIST)
	{
		/* A list without repeats is likely to grow much further. */
		bool is_growing = set->length == set->room && set->room >= FAST_GROWING_ROOM;

		resize(set, Min(Max(FIRST_ROOM, set->room * (is_growing ? 4 : 2)), LONGEST_LIST), memory);
		return;
	}
	set->bitmap = bk_drafts_create(BK_OR, memory);
	empty_into_bitmap(set);
	resize(set, ROOM_BESIDE_BITMAP, memory);
}

void
bk_number_set_add_all(BkNumberSet *set, const uint64 *numbers, int count, MemoryContext memory)
{
	int done = 0;

	for (; done < count && set->bitmap == NULL; done++)
		bk_number_set_add(set, (uint32) numbers[done], memory);
	if (done < count)
		bk_drafts_add_members(set->bitmap, numbers + done, count - done);
}

BkSet
bk_number_set_settle(BkNumberSet *set)
{
	if (set->bitmap == NULL)
	{
		remove_repeats(set);
		return (BkSet){0};
	}
	empty_into_bitmap(set);
	return bk_drafts_view(set->bitmap);
}
