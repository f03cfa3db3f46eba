/* Keeping groups within their memory. README.md in src/scan gives the rules. */
#include "prelude.h"

#include "executor/executor.h"

#include "scan/group/internal.h"
#include "scan/keys/words.h"

static Size
bytes_in(MemoryContext memory)
{
	return MemoryContextMemAllocated(memory, true);
}

/* The arrays among keys, entries and pairs may all grow by half during the next batch. */
static Size
pair_bytes(const BkGroups *groups)
{
	return bytes_in(groups->memory.pairs) * 3 / 2;
}

static Size
group_bytes(const BkGroups *groups)
{
	return bytes_in(groups->table_memory) * 3 / 2 + bytes_in(groups->memory.waiting) +
		   bytes_in(groups->states->ecxt_per_tuple_memory);
}

double
bk_groups_fullness(const BkGroups *groups)
{
	return (double) (bytes_in(groups->table_memory) + bytes_in(groups->memory.pairs)) /
		   (double) groups->memory_limit;
}

static bool
is_over_limit(BkGroups *groups)
{
	Size wanted = group_bytes(groups) + pair_bytes(groups);

	groups->peak_memory =
		Max(groups->peak_memory,
			wanted - (bytes_in(groups->table_memory) + bytes_in(groups->memory.pairs)) / 2);

	/* Groups that will be written out with a row each do so fastest from memory that stays cached.
	 */
	if (bk_spill_has_begun(groups->group_files) && groups->rows_are_distinct &&
		!bk_spill_has_begun(groups->pair_files))
		return wanted > Min(groups->memory_limit, 2 * LEAST_MEMORY);
	return wanted > groups->memory_limit;
}

/* A lone group cannot be divided, however large its state is. */
static bool
must_spill_groups(BkGroups *groups)
{
	return is_over_limit(groups) && group_count(groups) > 1 &&
		   bk_spill_can_divide(groups->group_files) && bk_spill_can_divide(groups->pair_files);
}

static bool
must_spill_pairs(BkGroups *groups)
{
	return is_over_limit(groups) && pair_bytes(groups) > groups->memory_limit / 4 &&
		   bk_spill_can_divide(groups->pair_files);
}

/* Adds all waiting rows to their states. Returns false if the states fill the memory first. */
static bool
catch_up(BkGroups *groups)
{
	for (uint32 group = 0; group < group_count(groups); group++)
	{
		CHECK_FOR_INTERRUPTS();
		if (must_spill_groups(groups))
			return false;
		for (const Aggregate *at = groups->aggregates;
			 at < groups->aggregates + groups->aggregate_count; at++)
			if (at->reducer->methods->catch_up != NULL)
				at->reducer->methods->catch_up(at->reducer, entry_of(at, group));
	}
	MemoryContextReset(groups->memory.waiting);
	return true;
}

/* Once an input has spilled, states made from it would only be written out and combined again. */
static bool
should_catch_up(BkGroups *groups)
{
	Size waiting = bytes_in(groups->memory.waiting);

	if (waiting <= WAITING_BLOCK_SIZE)
		return false;
	return is_over_limit(groups) || (!bk_spill_has_begun(groups->group_files) &&
									 waiting > group_count(groups) * groups->waiting_per_group);
}

static void
write_pairs(BkGroups *groups, int aggregate, BkPairs *pairs, int file, StringInfo fragment)
{
	resetStringInfo(fragment);
	bk_write_pair_fragment(groups, aggregate, pairs, fragment);
	bk_spill_write(groups->pair_files, file, fragment);
	pairs->count = 0;
}

static BkPairs
new_pairs(void)
{
	return (BkPairs){0, palloc(FRAGMENT_ITEMS * sizeof(uint32)),
					 palloc(FRAGMENT_ITEMS * sizeof(uint32))};
}

static void
spill_pairs_of(BkGroups *groups, int a, BkPairs *by_file, StringInfo fragment)
{
	const Aggregate *aggregate = &groups->aggregates[a];
	BkPairs pairs = new_pairs();
	BkPairCursor cursor = {0};
	uint64 hashes[FRAGMENT_ITEMS], of_group = 0;
	uint8 files[FRAGMENT_ITEMS];

	while (bk_next_pairs(aggregate->reducer, aggregate->entries, group_count(groups), &cursor,
						 &pairs, FRAGMENT_ITEMS))
	{
		bk_hash_values(aggregate->reducer, &pairs, hashes);
		for (int i = 0; i < pairs.count && groups->keys != NULL; i++)
		{
			if (i == 0 || pairs.groups[i] != pairs.groups[i - 1])
				of_group = bk_mix_word(bk_key_table_hash(groups->keys, pairs.groups[i]) + 1);
			hashes[i] ^= of_group;
		}
		bk_spill_choose_files(groups->pair_files, hashes, pairs.count, files);
		for (int i = 0; i < pairs.count; i++)
		{
			BkPairs *collected = &by_file[files[i]];

			collected->groups[collected->count] = pairs.groups[i];
			collected->numbers[collected->count++] = pairs.numbers[i];
			if (collected->count == FRAGMENT_ITEMS)
				write_pairs(groups, a, collected, files[i], fragment);
		}
	}
	for (int file = 0; file < bk_spill_file_count(groups->pair_files); file++)
		if (by_file[file].count > 0)
			write_pairs(groups, a, &by_file[file], file, fragment);
}

static void
spill_pairs(BkGroups *groups)
{
	if (MemoryContextIsEmpty(groups->memory.pairs))
		return;

	MemoryContext caller = MemoryContextSwitchTo(groups->scratch);
	BkPairs *by_file = palloc(bk_spill_file_count(groups->pair_files) * sizeof(BkPairs));
	StringInfo fragment = makeStringInfo();

	for (int file = 0; file < bk_spill_file_count(groups->pair_files); file++)
		by_file[file] = new_pairs();
	for (int a = 0; a < groups->aggregate_count; a++)
		if (bk_is_distinct_reducer(groups->aggregates[a].reducer))
			spill_pairs_of(groups, a, by_file, fragment);
	bk_groups_drop_pairs(groups, false);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(groups->scratch);
}

static void
write_groups(BkGroups *groups, const uint32 *numbers, int count, int file, StringInfo fragment)
{
	MemoryContext caller = MemoryContextSwitchTo(groups->returned_states->ecxt_per_tuple_memory);

	for (int done = 0; done < count;)
	{
		CHECK_FOR_INTERRUPTS();
		resetStringInfo(fragment);
		done += bk_write_group_fragment(groups, numbers + done, count - done, false, fragment);
		bk_spill_write(groups->group_files, file, fragment);
		ResetExprContext(groups->returned_states);
	}
	MemoryContextSwitchTo(caller);
}

static void
spill_groups(BkGroups *groups)
{
	spill_pairs(groups);

	MemoryContext caller = MemoryContextSwitchTo(groups->scratch);
	int file_count = bk_spill_file_count(groups->group_files);
	uint32(*by_file)[FRAGMENT_ITEMS] = palloc(file_count * sizeof(*by_file));
	int *counts = palloc0(file_count * sizeof(int));
	StringInfo fragment = makeStringInfo();

	for (uint32 group = 0; group < group_count(groups); group++)
	{
		uint8 file;

		bk_spill_choose_files(groups->group_files,
							  &(uint64){bk_key_table_hash(groups->keys, group)}, 1, &file);
		by_file[file][counts[file]++] = group;
		if (counts[file] == FRAGMENT_ITEMS)
		{
			write_groups(groups, by_file[file], FRAGMENT_ITEMS, file, fragment);
			counts[file] = 0;
		}
	}
	for (int file = 0; file < file_count; file++)
		write_groups(groups, by_file[file], counts[file], file, fragment);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(groups->scratch);
	groups->rows_are_distinct = (double) groups->rows_in_memory < 1.2 * group_count(groups);
	bk_groups_empty_memory(groups);
}

/* Returns false if the groups must leave memory. */
static bool
settle_groups(BkGroups *groups)
{
	return groups->keys == NULL ||
		   (!must_spill_groups(groups) && (!should_catch_up(groups) || catch_up(groups)));
}

void
bk_groups_make_room(BkGroups *groups)
{
	if (must_spill_pairs(groups))
		spill_pairs(groups);
	if (!settle_groups(groups))
		spill_groups(groups);
}

bool
bk_groups_are_full(BkGroups *groups)
{
	return must_spill_pairs(groups) || !settle_groups(groups);
}

static void
merge_file(BkGroups *groups, BkSpill *files)
{
	StringInfoData fragment;

	initStringInfo(&fragment);
	while (bk_spill_read(files, &fragment))
	{
		bk_groups_merge(groups, &fragment);
		bk_groups_make_room(groups);
	}
	pfree(fragment.data);
}

/* No pair is in two files, so the counts of the files add up. */
static void
count_spilled_pairs(BkGroups *groups)
{
	spill_pairs(groups);
	while (bk_spill_next_input(groups->pair_files))
	{
		if (group_count(groups) > 1 && group_bytes(groups) > groups->memory_limit / 2)
			spill_groups(groups);
		merge_file(groups, groups->pair_files);
		if (bk_spill_has_begun(groups->pair_files))
			spill_pairs(groups);
		else
			bk_groups_drop_pairs(groups, true);
	}
}

void
bk_groups_end_input(BkGroups *groups)
{
	if (bk_spill_has_begun(groups->pair_files) || bk_spill_has_begun(groups->group_files))
		count_spilled_pairs(groups);
	if (bk_spill_has_begun(groups->group_files))
		spill_groups(groups);
	(void) is_over_limit(groups);
	groups->memory.caller->curaggcontext = groups->returned_states;
}

bool
bk_groups_load_next_file(BkGroups *groups)
{
	if (!bk_spill_next_input(groups->group_files))
		return false;
	bk_groups_empty_memory(groups);
	merge_file(groups, groups->group_files);
	bk_groups_end_input(groups);
	return true;
}
