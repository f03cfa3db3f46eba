/* The groups of a query and their aggregates. README.md in src/scan explains the use of memory. */
#include "prelude.h"

#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "utils/uuid.h"

#include "scan/group/groups.h"
#include "scan/group/spill.h"
#include "scan/group/tally.h"
#include "scan/key_table.h"

#define KB ((Size) 1024)

/* Below this, one batch of new groups could fill the memory. */
#define LEAST_MEMORY (1024 * KB)

/* Rows wait until they take the room that their states would, within these bounds for a group. */
#define LEAST_WAITING_PER_GROUP (4 * KB)
#define MOST_WAITING_PER_GROUP (32 * KB)

/* They always wait until they fill this block, which is reused and so stays in the cache. */
#define WAITING_BLOCK_SIZE (256 * KB)

typedef struct Aggregate
{
	BkTally *tally;
	char *entries; /* one for each group */
} Aggregate;

struct BkGroups
{
	const BkEquality *key_columns;
	int key_count;
	Aggregate *aggregates;
	int aggregate_count;

	BkKeyTable *keys; /* NULL without keys */
	uint32 capacity;  /* of the arrays of entries */
	bool is_returning;
	uint32 returned;
	BkSpill *spill;

	AggState *caller;
	MemoryContext table_memory; /* the keys and the entries */
	MemoryContext waiting_memory;
	ExprContext *states;
	ExprContext *returned_states; /* those made for the group that is being returned */
	MemoryContext record_memory;  /* for one group's record in a file */
	Size memory_limit;
	bool rows_are_distinct; /* collecting the input's rows by group has not paid */
	int64 rows_in_memory;
	Size waiting_per_group;
	Size peak_memory;
};

static uint32
group_count(const BkGroups *groups)
{
	return groups->keys != NULL ? bk_key_table_count(groups->keys) : 1;
}

static void *
entry_of(const Aggregate *aggregate, uint32 group)
{
	return aggregate->entries + group * aggregate->tally->methods->entry_size;
}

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

static void
empty_memory(BkGroups *groups)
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
	empty_memory(groups);
	return groups;
}

void
bk_groups_reset(BkGroups *groups)
{
	bk_spill_reset(groups->spill);
	empty_memory(groups);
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
	empty_memory(groups);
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

/* Leaves in memory either all of each group that the input had, or nothing. */
static void
end_input(BkGroups *groups)
{
	if (bk_spill_has_begun(groups->spill))
		spill_all(groups);
	(void) is_over_limit(groups);
	groups->caller->curaggcontext = groups->returned_states;
}

static bool
load_next_file(BkGroups *groups)
{
	int64 record_count;
	BufFile *file = bk_spill_next_file(groups->spill, &record_count);

	if (file == NULL)
		return false;
	empty_memory(groups);
	for (int64 i = 0; i < record_count; i++)
	{
		MemoryContext caller = MemoryContextSwitchTo(groups->record_memory);

		CHECK_FOR_INTERRUPTS();
		load_group(groups, file);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(groups->record_memory);
		bk_groups_check_memory(groups);
	}
	end_input(groups);
	return true;
}

bool
bk_groups_next(BkGroups *groups, Datum *values, bool *nulls)
{
	if (!groups->is_returning)
		end_input(groups);
	groups->is_returning = true;
	while (groups->returned == group_count(groups))
		if (!load_next_file(groups))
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
