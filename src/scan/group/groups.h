/* The groups of a query and their aggregates, kept within the memory of a hash aggregation. */
#ifndef BITKIT_SCAN_GROUP_GROUPS_H
#define BITKIT_SCAN_GROUP_GROUPS_H

#include "nodes/execnodes.h"

#include "scan/group/reducer.h"
#include "scan/keys/equality.h"

typedef struct BkGroups BkGroups;

/* Without keys there is always exactly one group. The reducers are added before any row. */
extern BkGroups *bk_groups_create(EState *estate, const BkEquality *keys, int key_count);
extern const BkGroupMemory *bk_groups_memory(const BkGroups *groups);
extern void bk_groups_add_reducer(BkGroups *groups, BkReducer *reducer);

/* Forgets all rows, and frees their memory and files. */
extern void bk_groups_reset(BkGroups *groups);

/* The groups of a batch's rows. */
typedef struct BkRowGroups
{
	uint32 *numbers; /* NULL if all rows are of one group */
	uint32 only;
} BkRowGroups;

/*
 * A batch is added in three steps: the group of each row is found, each reducer is given its rows,
 * and room is made for the next batch. Group numbers last until the third step.
 */
extern BkRowGroups bk_groups_find(BkGroups *groups, const BkVector *keys, int count);
extern void bk_groups_add(BkGroups *groups, int reducer, BkRowGroups rows,
						  const BkVector *arguments, int count);
extern void bk_groups_make_room(BkGroups *groups);

/*
 * A parallel worker writes no files. In place of the third step it asks whether it is full, and
 * then sends fragments until there are none, which leaves it empty. The leader merges them.
 */
extern bool bk_groups_are_full(BkGroups *groups);
extern bool bk_groups_next_fragment(BkGroups *groups, StringInfo into);
extern void bk_groups_merge(BkGroups *groups, StringInfo fragment);

/*
 * Once all rows are added, gives the keys and then the results of one more group, or returns false.
 * They are allocated in the current memory context, or else last until the next call. Groups come
 * in the order of their numbers, unless they have been spilled.
 */
extern bool bk_groups_next(BkGroups *groups, Datum *values, bool *nulls);

/* The share of the limit that is in use. */
extern double bk_groups_fullness(const BkGroups *groups);

/* For EXPLAIN, over all scans. */
extern Size bk_groups_peak_memory(const BkGroups *groups);
extern int64 bk_groups_spilled_files(const BkGroups *groups);

#endif
