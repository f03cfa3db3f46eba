/*
 * A fragment is some groups, or some pairs of one aggregate, as bytes. It stands alone, and can be
 * merged into the groups of the same query at any time and in any process.
 *
 *   groups   header, each group's entries, the keys
 *   pairs    header, how many pairs each group has, the values, the keys
 */
#include "prelude.h"

#include "executor/executor.h"
#include "libpq/pqformat.h"

#include "scan/group/internal.h"

#define ENOUGH_BYTES (64 * 1024)
#define OF_GROUPS (-1)
#define PREFETCH_GROUPS 16

typedef struct Header
{
	int aggregate; /* or OF_GROUPS */
	int group_count;
	int keys_at;
} Header;

static int
begin_fragment(StringInfo into)
{
	appendBinaryStringInfoNT(into, (char *) &(Header){0}, sizeof(Header));
	return into->len - (int) sizeof(Header);
}

static void
end_fragment(const BkGroups *groups, int aggregate, const uint32 *numbers, int count, int start,
			 StringInfo into)
{
	memcpy(into->data + start, &(Header){aggregate, count, into->len}, sizeof(Header));
	if (groups->keys != NULL)
		bk_key_table_write(groups->keys, numbers, count, into);
}

void
bk_write_pair_fragment(const BkGroups *groups, int aggregate, const BkPairs *pairs, StringInfo into)
{
	uint32 numbers[FRAGMENT_ITEMS];
	uint16 sizes[FRAGMENT_ITEMS];
	int start = begin_fragment(into), count = 0;

	for (int first = 0, end; first < pairs->count; first = end)
	{
		for (end = first + 1; end < pairs->count && pairs->groups[end] == pairs->groups[first];)
			end++;
		numbers[count] = pairs->groups[first];
		sizes[count++] = (uint16) (end - first);
	}
	appendBinaryStringInfoNT(into, (char *) sizes, count * (int) sizeof(uint16));
	bk_write_values(groups->aggregates[aggregate].reducer, pairs, into);
	end_fragment(groups, aggregate, numbers, count, start, into);
}

int
bk_write_group_fragment(BkGroups *groups, const uint32 *numbers, int count, bool settles,
						StringInfo into)
{
	int start = begin_fragment(into), taken = 0;

	for (; taken < count && into->len < ENOUGH_BYTES; taken++)
		for (const Aggregate *at = groups->aggregates;
			 at < groups->aggregates + groups->aggregate_count; at++)
		{
			const BkReducerMethods *methods = at->reducer->methods;

			if (settles && methods->catch_up != NULL)
			{
				ReScanExprContext(groups->returned_states);
				methods->catch_up(at->reducer, entry_of(at, numbers[taken]));
			}
			methods->save(at->reducer, entry_of(at, numbers[taken]), into);
		}
	end_fragment(groups, OF_GROUPS, numbers, taken, start, into);
	return taken;
}

static void
merge_pairs(const Aggregate *aggregate, const uint32 *numbers, int group_count, StringInfo from)
{
	const char *sizes = pq_getmsgbytes(from, group_count * (int) sizeof(uint16));
	uint32 of_pairs[FRAGMENT_ITEMS];
	int count = 0;

	for (int g = 0; g < group_count; g++)
		for (int end = count + bk_load16(sizes + g * sizeof(uint16)); count < end; count++)
			of_pairs[count] = numbers[g];
	if (group_count == 1)
		bk_read_values(aggregate->reducer, entry_of(aggregate, numbers[0]), NULL, count, from);
	else
		bk_read_values(aggregate->reducer, aggregate->entries, of_pairs, count, from);
}

static void
merge_entries(const BkGroups *groups, const uint32 *numbers, int count, StringInfo from)
{
	for (int g = 0; g < count; g++)
		for (const Aggregate *at = groups->aggregates;
			 at < groups->aggregates + groups->aggregate_count; at++)
		{
			__builtin_prefetch(entry_of(at, numbers[Min(g + PREFETCH_GROUPS, count - 1)]), 1);
			at->reducer->methods->load(at->reducer, entry_of(at, numbers[g]), from);
		}
}

void
bk_groups_merge(BkGroups *groups, StringInfo fragment)
{
	MemoryContext caller = MemoryContextSwitchTo(groups->scratch);
	uint32 numbers[FRAGMENT_ITEMS] = {0};
	StringInfoData keys = *fragment;
	Header header;

	pq_copymsgbytes(fragment, (char *) &header, sizeof(header));
	keys.cursor = header.keys_at;
	if (groups->keys != NULL)
		bk_key_table_read(groups->keys, &keys, header.group_count, numbers);
	bk_groups_make_entries(groups);
	groups->rows_in_memory += header.group_count;
	if (header.aggregate != OF_GROUPS)
		merge_pairs(&groups->aggregates[header.aggregate], numbers, header.group_count, fragment);
	else
		merge_entries(groups, numbers, header.group_count, fragment);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(groups->scratch);
}

static bool
send_pairs(BkGroups *groups, StringInfo into)
{
	BkPairs pairs = {0, (uint32[FRAGMENT_ITEMS]){0}, (uint32[FRAGMENT_ITEMS]){0}};

	for (; groups->sent_aggregates < groups->aggregate_count; groups->sent_aggregates++)
	{
		const Aggregate *aggregate = &groups->aggregates[groups->sent_aggregates];

		if (bk_is_distinct_reducer(aggregate->reducer) &&
			bk_next_pairs(aggregate->reducer, aggregate->entries, group_count(groups),
						  &groups->sent_pairs, &pairs, FRAGMENT_ITEMS))
		{
			bk_write_pair_fragment(groups, groups->sent_aggregates, &pairs, into);
			return true;
		}
		groups->sent_pairs = (BkPairCursor){0};
	}
	return false;
}

/* The leader may have seen no row, and so not know a builder's parameters. It is sent no raw rows.
 */
bool
bk_groups_next_fragment(BkGroups *groups, StringInfo into)
{
	uint32 numbers[FRAGMENT_ITEMS];
	int count = (int) Min(group_count(groups) - groups->returned, FRAGMENT_ITEMS);

	if (count == 0)
	{
		bk_groups_empty_memory(groups);
		return false;
	}
	if (send_pairs(groups, into))
		return true;
	if (groups->returned == 0)
		bk_groups_drop_pairs(groups, false);
	for (int i = 0; i < count; i++)
		numbers[i] = groups->returned + i;
	groups->memory.caller->curaggcontext = groups->returned_states;
	groups->returned += bk_write_group_fragment(groups, numbers, count, true, into);
	return true;
}
