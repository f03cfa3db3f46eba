/* The groups of a query and their aggregates. */
#include "prelude.h"

#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "port/pg_bitutils.h"

#include "scan/group/internal.h"

static void
make_entries(BkGroups *groups)
{
	uint32 old = groups->capacity;

	if (group_count(groups) <= old)
		return;
	groups->capacity = Max(group_count(groups), old + old / 2);
	for (int a = 0; a < groups->aggregate_count; a++)
	{
		Aggregate *aggregate = &groups->aggregates[a];
		Size size = aggregate->tally->methods->entry_size;

		aggregate->entries =
			old == 0 ? MemoryContextAllocHuge(groups->table_memory, groups->capacity * size)
					 : repalloc_huge(aggregate->entries, groups->capacity * size);
		memset(entry_of(aggregate, old), 0, (groups->capacity - old) * size);
	}
}

void
bk_groups_empty_memory(BkGroups *groups)
{
	ReScanExprContext(groups->returned_states);
	ReScanExprContext(groups->states);
	MemoryContextReset(groups->waiting_memory);
	MemoryContextReset(groups->table_memory);
	groups->caller->curaggcontext = groups->states;
	groups->capacity = 0;
	groups->rows_in_memory = 0;
	groups->returned = 0;
	if (groups->key_count > 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(groups->table_memory);

		groups->keys = bk_key_table_create(groups->key_columns, groups->key_count);
		MemoryContextSwitchTo(caller);
	}
	make_entries(groups);
}

static void
create_memory(BkGroups *groups, EState *estate)
{
	groups->memory_limit = Max(get_hash_memory_limit(), LEAST_MEMORY);

	/* Blocks stay small beside the limit, so that the last one does not overshoot it by much. */
	Size block_size = Min(pg_prevpower2_64(groups->memory_limit / 4), 4 * WAITING_BLOCK_SIZE);

	groups->table_memory = AllocSetContextCreate(CurrentMemoryContext, "bitkit groups", 0,
												 ALLOCSET_DEFAULT_INITSIZE, block_size);
	groups->waiting_memory = AllocSetContextCreate(
		CurrentMemoryContext, "bitkit waiting rows", 0,
		groups->key_count > 0 ? WAITING_BLOCK_SIZE : ALLOCSET_DEFAULT_INITSIZE, block_size);
	groups->record_memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit spilled group", ALLOCSET_DEFAULT_SIZES);
	groups->states = CreateWorkExprContext(estate);
	groups->returned_states = CreateExprContext(estate);
	groups->caller = makeNode(AggState);
	groups->caller->ss.ps.state = estate;
	groups->caller->tmpcontext = CreateExprContext(estate);
}

static BkTally *
create_tally(BkGroups *groups, const Aggref *aggregate)
{
	BkSupport *support = bk_support_create(aggregate, groups->caller);

	if (bk_scan_total_kind(aggregate) != BK_TOTAL_NONE)
		return bk_total_tally(aggregate, support);
	groups->waiting_per_group +=
		Min(Max((Size) support->declared_size, LEAST_WAITING_PER_GROUP), MOST_WAITING_PER_GROUP);
	return bk_builder_tally(aggregate, support, groups->waiting_memory);
}

BkGroups *
bk_groups_create(EState *estate, const BkEquality *keys, int key_count, const List *aggregates)
{
	BkGroups *groups = palloc0(sizeof(BkGroups));

	groups->key_columns = keys;
	groups->key_count = key_count;
	groups->aggregate_count = list_length(aggregates);
	groups->aggregates = palloc0(groups->aggregate_count * sizeof(Aggregate));
	create_memory(groups, estate);
	groups->spill = bk_spill_create(groups->memory_limit / 4);
	for (int a = 0; a < groups->aggregate_count; a++)
		groups->aggregates[a].tally = create_tally(groups, list_nth(aggregates, a));
	bk_groups_empty_memory(groups);
	return groups;
}

void
bk_groups_reset(BkGroups *groups)
{
	bk_spill_reset(groups->spill);
	bk_groups_empty_memory(groups);
	groups->is_returning = false;
}

uint32 *
bk_groups_find(BkGroups *groups, const BkVector *keys, int count)
{
	if (groups->keys == NULL)
		return NULL;

	uint32 *numbers = palloc(count * sizeof(uint32));

	bk_key_table_add(groups->keys, keys, count, numbers);
	groups->rows_in_memory += count;
	make_entries(groups);
	return numbers;
}

void
bk_groups_add(BkGroups *groups, int aggregate, const uint32 *numbers, const BkVector *arguments,
			  int count)
{
	BkTally *tally = groups->aggregates[aggregate].tally;

	tally->methods->add(tally, groups->aggregates[aggregate].entries, numbers, arguments, count);
}

bool
bk_groups_next(BkGroups *groups, Datum *values, bool *nulls)
{
	if (!groups->is_returning)
		bk_groups_end_input(groups);
	groups->is_returning = true;
	while (groups->returned == group_count(groups))
		if (!bk_groups_load_next_file(groups))
			return false;

	uint32 group = groups->returned++;

	ReScanExprContext(groups->returned_states);
	for (int i = 0; i < groups->key_count + groups->aggregate_count; i++)
	{
		NullableDatum output;

		if (i < groups->key_count)
			output = bk_key_table_value(groups->keys, group, i);
		else
		{
			Aggregate *aggregate = &groups->aggregates[i - groups->key_count];

			output =
				aggregate->tally->methods->finish(aggregate->tally, entry_of(aggregate, group));
		}
		values[i] = output.value;
		nulls[i] = output.isnull;
	}
	return true;
}

Size
bk_groups_peak_memory(const BkGroups *groups)
{
	return groups->peak_memory;
}

int64
bk_groups_spilled_files(const BkGroups *groups)
{
	return bk_spill_files_read(groups->spill);
}
