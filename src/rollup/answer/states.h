/* The answers of each group of the result, while parts and rows are added to them. */
#ifndef BITKIT_ROLLUP_ANSWER_STATES_H
#define BITKIT_ROLLUP_ANSWER_STATES_H

#include "rollup/answer/plan.h"
#include "rollup/read/groups.h"
#include "scan/group/groups.h"

/* Sets may take this many times the memory of a hash aggregation, since they cannot be divided. */
#define BK_SET_MEMORY_FACTOR 16

typedef struct BkIds
{
	BkSet set;
	bool has_null;
} BkIds;

typedef struct BkStates BkStates;

/* They live in the current memory context. `scan` is NULL if there is no rollup. */
extern BkStates *bk_states_create(const BkReadingPlan *plan, BkGroupScan *scan, Snapshot snapshot);

/* Adds the term's measure in one group of the rollup to one group of the result. */
extern void bk_states_add_parts(BkStates *states, const BkTerm *term, uint32 group,
								const BkPart *parts, int count);

/* Each row stands for `weight` rows of the table. `arguments` is NULL for count(*). */
extern void bk_states_add_rows(BkStates *states, const BkTerm *term, BkRowGroups groups,
							   const BkVector *arguments, int count, int64 weight);

/* Comes after the last row. Returns whether the dictionaries had every key. */
extern bool bk_states_finish(BkStates *states);

extern Size bk_states_memory(const BkStates *states);

/* These allocate in the current memory context, and may each be called once for an answer. */
extern BkIds bk_states_ids(BkStates *states, uint32 group, int answer);
extern NullableDatum bk_states_total(BkStates *states, uint32 group, int answer);

#endif
