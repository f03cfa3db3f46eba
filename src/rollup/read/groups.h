/* Reading a rollup's parts, a group at a time. */
#ifndef BITKIT_ROLLUP_READ_GROUPS_H
#define BITKIT_ROLLUP_READ_GROUPS_H

#include "executor/executor.h"

#include "follow/proof.h"
#include "rollup/store/parts.h"
#include "rollup/store/sweep.h"

/* `key op value` or `key op ANY (value)`, which the index of the parts can look up. */
typedef struct BkKeyCondition
{
	int key;
	Oid operator_id;
	bool is_array;
	NullableDatum value;
} BkKeyCondition;

/*
 * Finds such conditions among clauses. `keys` has the expression that stands for each key, or NULL.
 * For each it appends a list of integers to `shapes`, and the expression of the value to `values`.
 */
extern void bk_find_key_conditions(const BkRollupQuery *query, const List *keys,
								   const List *clauses, List **shapes, List **values);

/* Evaluates the values, whose states these are. Returns a list of BkKeyConditions. */
extern List *bk_evaluate_key_conditions(const List *shapes, const List *states,
										ExprContext *context);

typedef struct BkGroupScan BkGroupScan;

/*
 * Whether the rollup matches its table in the snapshot. If so, it starts a scan in the current
 * memory context. Otherwise it returns NULL, and says why.
 */
extern BkGroupScan *bk_begin_group_scan(Oid view, Snapshot snapshot, BkEffort effort,
										BkProblem *problem);
extern BkGroupScan *bk_begin_unproved_scan(BkRollup *rollup, Snapshot snapshot);
extern void bk_end_group_scan(BkGroupScan *scan);

extern BkRollup *bk_scanned_rollup(const BkGroupScan *scan);

/* Starts again, with the groups that meet the conditions. */
extern void bk_seek_groups(BkGroupScan *scan, const List *conditions);

/* The parts of the next group with equal keys. They last until the next call. Returns how many. */
extern int bk_next_group(BkGroupScan *scan, BkPart **parts);

/* By this the part can be fetched again, once the scan has returned its last group. */
static inline int64
bk_part_address(const BkRollupQuery *query, BkPart part)
{
	return DatumGetInt64(part.values[query->key_count + BK_PART_CHECKSUM]);
}

extern BkPart bk_fetch_part(BkGroupScan *scan, int64 address);

/* Moves the parts that are spelt as the first one is to the front, and returns how many those are.
 */
extern int bk_gather_spelling(const BkRollupQuery *query, BkPart *parts, int count);

extern int64 bk_count_rows(const BkRollupQuery *query, const BkPart *parts, int count);

/* A problem as the current user may see it: an error's message can hold a value of any row. */
extern const char *bk_describe_problem(const BkRollup *rollup, BkProblem problem);

/* A sentence on what to do about it. */
extern const char *bk_way_out(BkProblem problem);

#endif
