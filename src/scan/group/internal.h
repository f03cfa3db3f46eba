/* What groups.c, fragments.c and overflow.c share. */
#ifndef BITKIT_SCAN_GROUP_INTERNAL_H
#define BITKIT_SCAN_GROUP_INTERNAL_H

#include "scan/group/distinct.h"
#include "scan/group/groups.h"
#include "scan/group/spill.h"
#include "scan/keys/table.h"

#define KB ((Size) 1024)

/* Below this, one batch of new groups could fill the memory. */
#define LEAST_MEMORY (1024 * KB)

/* Rows always wait until they fill this block, which is reused and so stays in the cache. */
#define WAITING_BLOCK_SIZE (256 * KB)

/* A fragment has at most this many pairs or groups. */
#define FRAGMENT_ITEMS 512

typedef struct Aggregate
{
	BkReducer *reducer;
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
	char *rows;       /* the array that some reducers share */
	Size row_size;
	bool is_returning;
	uint32 returned; /* or sent */

	BkGroupMemory memory;
	MemoryContext table_memory; /* the keys and the entries */
	ExprContext *states;
	ExprContext *returned_states; /* those made for the group that is being returned */
	MemoryContext scratch;        /* for one fragment */
	Size memory_limit;
	Size peak_memory;

	BkSpill *group_files;
	BkSpill *pair_files;
	bool rows_are_distinct; /* collecting the input's rows by group has not paid */
	int64 rows_in_memory;
	Size waiting_per_group;

	/* How far a worker has got in sending its pairs. */
	int sent_aggregates;
	BkPairCursor sent_pairs;
};

static inline uint32
group_count(const BkGroups *groups)
{
	return groups->keys != NULL ? bk_key_table_count(groups->keys) : 1;
}

static inline void *
entry_of(const Aggregate *aggregate, uint32 group)
{
	return aggregate->entries + group * aggregate->reducer->stride;
}

/* groups.c */

/* Gives each group that has a key its entries. */
extern void bk_groups_make_entries(BkGroups *groups);

/* Forgets the pairs, after counting them if `counts`. */
extern void bk_groups_drop_pairs(BkGroups *groups, bool counts);

/* Forgets the groups that are in memory. */
extern void bk_groups_empty_memory(BkGroups *groups);

/* fragments.c. Both append, and leave garbage in the current memory context. */

extern void bk_write_pair_fragment(const BkGroups *groups, int aggregate, const BkPairs *pairs,
								   StringInfo into);

/* Returns how many of the groups it has taken. With `settles`, no row is left waiting in one. */
extern int bk_write_group_fragment(BkGroups *groups, const uint32 *numbers, int count, bool settles,
								   StringInfo into);

/* overflow.c */

/* Leaves in memory either all of each group that the input had, or nothing. */
extern void bk_groups_end_input(BkGroups *groups);

/* Reads one more file as an input, in place of what is in memory. Returns false if there is none.
 */
extern bool bk_groups_load_next_file(BkGroups *groups);

#endif
