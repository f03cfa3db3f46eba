/* What groups.c and overflow.c share. */
#ifndef BITKIT_SCAN_GROUP_INTERNAL_H
#define BITKIT_SCAN_GROUP_INTERNAL_H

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

static inline uint32
group_count(const BkGroups *groups)
{
	return groups->keys != NULL ? bk_key_table_count(groups->keys) : 1;
}

static inline void *
entry_of(const Aggregate *aggregate, uint32 group)
{
	return aggregate->entries + group * aggregate->tally->methods->entry_size;
}

/* Forgets the groups that are in memory. */
extern void bk_groups_empty_memory(BkGroups *groups);

/* Leaves in memory either all of each group that the input had, or nothing. */
extern void bk_groups_end_input(BkGroups *groups);

/* Reads one more file as an input, in place of what is in memory. Returns false if there is none.
 */
extern bool bk_groups_load_next_file(BkGroups *groups);

#endif
