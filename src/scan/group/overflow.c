/* Keeping groups within their memory. README.md in src/scan gives the rules. */
#include "prelude.h"

#include "utils/uuid.h"

#include "scan/group/internal.h"

static bool
is_over_limit(BkGroups *groups)
{
	Size used = MemoryContextMemAllocated(groups->table_memory, false) +
				MemoryContextMemAllocated(groups->waiting_memory, false) +
				MemoryContextMemAllocated(groups->states->ecxt_per_tuple_memory, true);

	groups->peak_memory = Max(groups->peak_memory, used);

	/* Groups that will be written out with a row each do so fastest from memory that stays cached.
	 */
	if (bk_spill_has_begun(groups->spill) && groups->rows_are_distinct)
		return used > LEAST_MEMORY;
	return used > groups->memory_limit;
}

/* A lone group cannot be divided, however large its state is. */
static bool
must_spill(BkGroups *groups)
{
	return is_over_limit(groups) && group_count(groups) > 1 && bk_spill_can_divide(groups->spill);
}

/* Adds all waiting rows to their states. Returns false if the states fill the memory first. */
static bool
catch_up(BkGroups *groups)
{
	for (uint32 group = 0; group < group_count(groups); group++)
	{
		CHECK_FOR_INTERRUPTS();
		if (must_spill(groups))
			return false;
		for (int a = 0; a < groups->aggregate_count; a++)
		{
			BkTally *tally = groups->aggregates[a].tally;

			if (tally->methods->catch_up != NULL)
				tally->methods->catch_up(tally, entry_of(&groups->aggregates[a], group));
		}
	}
	MemoryContextReset(groups->waiting_memory);
	return true;
}

static void
save_group(BkGroups *groups, uint32 group)
{
	BufFile *file = bk_spill_add_record(groups->spill, bk_key_table_hash(groups->keys, group));

	for (int c = 0; c < groups->key_count; c++)
		bk_spill_write_value(file, bk_key_table_value(groups->keys, group, c),
							 groups->key_columns[c] == BK_EQUALITY_WORD,
							 groups->key_columns[c] == BK_EQUALITY_UUID ? UUID_LEN : -1);
	for (int a = 0; a < groups->aggregate_count; a++)
	{
		BkTally *tally = groups->aggregates[a].tally;

		tally->methods->save(tally, entry_of(&groups->aggregates[a], group), file);
	}
}

static void
load_group(BkGroups *groups, BufFile *file)
{
	BkVector *key = palloc(groups->key_count * sizeof(BkVector));
	NullableDatum *values = palloc(groups->key_count * sizeof(NullableDatum));

	for (int c = 0; c < groups->key_count; c++)
	{
		values[c] = bk_spill_read_value(file, groups->key_columns[c] == BK_EQUALITY_WORD);
		key[c] = (BkVector){&values[c].value, values[c].isnull ? &values[c].isnull : NULL};
	}

	uint32 group = *bk_groups_find(groups, key, 1);

	for (int a = 0; a < groups->aggregate_count; a++)
	{
		BkTally *tally = groups->aggregates[a].tally;

		tally->methods->load(tally, entry_of(&groups->aggregates[a], group), file);
	}
}

static void
spill_all(BkGroups *groups)
{
	MemoryContext caller = MemoryContextSwitchTo(groups->record_memory);

	for (uint32 group = 0; group < group_count(groups); group++)
	{
		CHECK_FOR_INTERRUPTS();
		save_group(groups, group);
		MemoryContextReset(groups->record_memory);
	}
	MemoryContextSwitchTo(caller);
	groups->rows_are_distinct = groups->rows_in_memory < 1.2 * group_count(groups);
	bk_groups_empty_memory(groups);
}

/* Once an input has spilled, states made from it would only be written out and combined again. */
static bool
should_catch_up(BkGroups *groups)
{
	Size waiting = MemoryContextMemAllocated(groups->waiting_memory, false);

	if (waiting <= WAITING_BLOCK_SIZE)
		return false;
	return is_over_limit(groups) || (!bk_spill_has_begun(groups->spill) &&
									 waiting > group_count(groups) * groups->waiting_per_group);
}

void
bk_groups_check_memory(BkGroups *groups)
{
	if (groups->keys == NULL)
		return;
	if (must_spill(groups) || (should_catch_up(groups) && !catch_up(groups)))
		spill_all(groups);
}

void
bk_groups_end_input(BkGroups *groups)
{
	if (bk_spill_has_begun(groups->spill))
		spill_all(groups);
	(void) is_over_limit(groups);
	groups->caller->curaggcontext = groups->returned_states;
}

bool
bk_groups_load_next_file(BkGroups *groups)
{
	int64 record_count;
	BufFile *file = bk_spill_next_file(groups->spill, &record_count);

	if (file == NULL)
		return false;
	bk_groups_empty_memory(groups);
	for (int64 i = 0; i < record_count; i++)
	{
		MemoryContext caller = MemoryContextSwitchTo(groups->record_memory);

		CHECK_FOR_INTERRUPTS();
		load_group(groups, file);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(groups->record_memory);
		bk_groups_check_memory(groups);
	}
	bk_groups_end_input(groups);
	return true;
}
