/* The groups of a query and their aggregates, kept within the memory of a hash aggregation. */
#ifndef BITKIT_SCAN_GROUP_GROUPS_H
#define BITKIT_SCAN_GROUP_GROUPS_H

#include "nodes/execnodes.h"

#include "scan/catalog.h"
#include "scan/read/batch.h"

typedef struct BkGroups BkGroups;

/* Without keys there is always exactly one group. */
extern BkGroups *bk_groups_create(EState *estate, const BkEquality *keys, int key_count,
								  const List *aggregates);

/* Forgets all rows, and frees their memory and files. */
extern void bk_groups_reset(BkGroups *groups);

/*
 * A batch is added in three steps: the group of each row is found, each aggregate is given its
 * rows, and memory is checked. The numbers are NULL without keys, and last until the third step.
 */
extern uint32 *bk_groups_find(BkGroups *groups, const BkVector *keys, int count);
extern void bk_groups_add(BkGroups *groups, int aggregate, const uint32 *numbers,
						  const BkVector *arguments, int count);
extern void bk_groups_check_memory(BkGroups *groups);

/*
 * Once all rows are added, gives the keys and then the results of one more group, or returns false.
 * They are allocated in the current memory context, or else last until the next call.
 */
extern bool bk_groups_next(BkGroups *groups, Datum *values, bool *nulls);

/* For EXPLAIN, over all scans. */
extern Size bk_groups_peak_memory(const BkGroups *groups);
extern int64 bk_groups_spilled_files(const BkGroups *groups);

#endif
