/* The groups of a query and their aggregates. */
#include "prelude.h"

#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "port/pg_bitutils.h"

#include "scan/group/internal.h"
#include "storage/buffer.h"

/* Fewer rows of one group are not worth a path of their own. */
#define ROWS_OF_A_RUN 64

/* A file has a buffer, for groups and for pairs, and room to collect a fragment of pairs. */
#define BYTES_PER_FILE (2 * BLCKSZ + sizeof(uint64) * FRAGMENT_ITEMS)
#define MOST_FILE_BITS 8

static char *
grown(const BkGroups *groups, char *array, uint32 old_capacity, Size size)
{
	array = old_capacity == 0
				? MemoryContextAllocHuge(groups->table_memory, groups->capacity * size)
				: repalloc_huge(array, groups->capacity * size);
	bk_prefer_huge_pages(array, groups->capacity * size);
	memset(array + old_capacity * size, 0, (groups->capacity - old_capacity) * size);
	return array;
}

void
bk_groups_make_entries(BkGroups *groups)
{
	uint32 old = groups->capacity;
	Size offset = 0;

	if (group_count(groups) <= old)
		return;
	groups->capacity = Max(group_count(groups), old + old / 2);
	if (groups->row_size > 0)
		groups->rows = grown(groups, groups->rows, old, groups->row_size);
	for (Aggregate *at = groups->aggregates; at < groups->aggregates + groups->aggregate_count;
		 at++)
		if (at->reducer->shares_rows)
		{
			at->entries = groups->rows + offset;
			offset += at->reducer->methods->entry_size;
		}
		else
			at->entries = grown(groups, at->entries, old, at->reducer->stride);
}

static void
drop_pairs(BkGroups *groups, uint32 group_count, bool counts)
{
	for (Aggregate *at = groups->aggregates; at < groups->aggregates + groups->aggregate_count;
		 at++)
		if (bk_is_distinct_reducer(at->reducer))
			bk_drop_pairs(at->reducer, at->entries, group_count, counts);
	MemoryContextReset(groups->memory.pairs);
}

void
bk_groups_drop_pairs(BkGroups *groups, bool counts)
{
	drop_pairs(groups, group_count(groups), counts);
}

void
bk_groups_empty_memory(BkGroups *groups)
{
	drop_pairs(groups, 0, false);
	ReScanExprContext(groups->returned_states);
	ReScanExprContext(groups->states);
	MemoryContextReset(groups->memory.waiting);
	MemoryContextReset(groups->table_memory);
	groups->memory.caller->curaggcontext = groups->states;
	groups->capacity = 0;
	groups->rows_in_memory = 0;
	groups->returned = 0;
	groups->sent_aggregates = 0;
	groups->sent_pairs = (BkPairCursor){0};
	if (groups->key_count > 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(groups->table_memory);

		groups->keys = bk_key_table_create(groups->key_columns, groups->key_count);
		MemoryContextSwitchTo(caller);
	}
	bk_groups_make_entries(groups);
}

static void
create_memory(BkGroups *groups, EState *estate)
{
	/* Blocks stay small beside the limit, so that the last one does not overshoot it by much. */
	Size block_size = Min(pg_prevpower2_64(groups->memory_limit / 8), 4 * WAITING_BLOCK_SIZE);

	groups->table_memory = AllocSetContextCreate(CurrentMemoryContext, "bitkit groups", 0,
												 ALLOCSET_DEFAULT_INITSIZE, block_size);
	groups->memory.pairs = AllocSetContextCreate(CurrentMemoryContext, "bitkit distinct values", 0,
												 ALLOCSET_SMALL_INITSIZE, block_size);
	groups->memory.waiting =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit waiting rows", ALLOCSET_SMALL_SIZES);
	groups->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit fragment", ALLOCSET_DEFAULT_SIZES);
	groups->states = CreateWorkExprContext(estate);
	groups->returned_states = CreateExprContext(estate);
	groups->memory.caller = makeNode(AggState);
	groups->memory.caller->ss.ps.state = estate;
	groups->memory.caller->tmpcontext = CreateExprContext(estate);
}

BkGroups *
bk_groups_create(EState *estate, const BkEquality *keys, int key_count)
{
	BkGroups *groups = palloc(sizeof(BkGroups));
	Size limit = Max(get_hash_memory_limit(), LEAST_MEMORY);
	int file_bits = Min(pg_leftmost_one_pos64(limit / 6 / BYTES_PER_FILE), MOST_FILE_BITS);

	*groups = (BkGroups){keys,
						 key_count,
						 palloc(0),
						 .memory_limit = limit - (BYTES_PER_FILE << file_bits),
						 .group_files = bk_spill_create(file_bits),
						 .pair_files = bk_spill_create(file_bits)};
	create_memory(groups, estate);
	bk_groups_empty_memory(groups);
	return groups;
}

const BkGroupMemory *
bk_groups_memory(const BkGroups *groups)
{
	return &groups->memory;
}

void
bk_groups_add_reducer(BkGroups *groups, BkReducer *reducer)
{
	if (reducer->waiting_bytes > 0 && groups->waiting_per_group == 0 && groups->key_count > 0)
	{
		MemoryContextDelete(groups->memory.waiting);
		groups->memory.waiting = AllocSetContextCreate(
			CurrentMemoryContext, "bitkit waiting rows", 0, WAITING_BLOCK_SIZE,
			groups->memory_limit > 16 * WAITING_BLOCK_SIZE ? 4 * WAITING_BLOCK_SIZE
														   : WAITING_BLOCK_SIZE);
	}
	reducer->memory = &groups->memory;
	reducer->stride = reducer->methods->entry_size;
	reducer->shares_rows &= groups->key_count > 0;
	groups->row_size += reducer->shares_rows ? reducer->stride : 0;
	groups->waiting_per_group += reducer->waiting_bytes;
	groups->aggregates =
		repalloc(groups->aggregates, (groups->aggregate_count + 1) * sizeof(Aggregate));
	groups->aggregates[groups->aggregate_count++] = (Aggregate){
		reducer, groups->capacity > 0
					 ? MemoryContextAllocZero(groups->table_memory, reducer->methods->entry_size)
					 : NULL};
	for (int a = 0; a < groups->aggregate_count; a++)
		if (groups->aggregates[a].reducer->shares_rows)
			groups->aggregates[a].reducer->stride = groups->row_size;
}

void
bk_groups_reset(BkGroups *groups)
{
	bk_spill_reset(groups->group_files);
	bk_spill_reset(groups->pair_files);
	bk_groups_empty_memory(groups);
	groups->is_returning = false;
}

/* As in most batches of a table that is in order of time. */
static bool
is_one_run(const BkVector *keys, int key_count, int count)
{
	for (int c = 0; c < key_count; c++)
		if (count < ROWS_OF_A_RUN || keys[c].nulls != NULL ||
			memcmp(keys[c].values, keys[c].values + 1, (count - 1) * sizeof(Datum)) != 0)
			return false;
	return true;
}

BkRowGroups
bk_groups_find(BkGroups *groups, const BkVector *keys, int count)
{
	BkRowGroups rows = {0};

	if (groups->keys == NULL)
		return rows;
	if (is_one_run(keys, groups->key_count, count))
		bk_key_table_add(groups->keys, keys, 1, &rows.only);
	else
		bk_key_table_add(groups->keys, keys, count, rows.numbers = palloc(count * sizeof(uint32)));
	groups->rows_in_memory += count;
	bk_groups_make_entries(groups);
	return rows;
}

void
bk_groups_add(BkGroups *groups, int reducer, BkRowGroups rows, const BkVector *arguments, int count)
{
	const Aggregate *aggregate = &groups->aggregates[reducer];

	aggregate->reducer->methods->add(aggregate->reducer, entry_of(aggregate, rows.only),
									 rows.numbers, arguments, count);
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

	if (groups->waiting_per_group > 0)
		ReScanExprContext(groups->returned_states);
	for (int i = 0; i < groups->key_count + groups->aggregate_count; i++)
	{
		NullableDatum output;

		if (i < groups->key_count)
			output = bk_key_table_value(groups->keys, group, i);
		else
		{
			const Aggregate *aggregate = &groups->aggregates[i - groups->key_count];

			output =
				aggregate->reducer->methods->finish(aggregate->reducer, entry_of(aggregate, group));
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
	return bk_spill_files_read(groups->group_files) + bk_spill_files_read(groups->pair_files);
}
