/*
 * The reducer of count(DISTINCT x). It gives each value a number, and keeps the set of numbers of
 * each group. A value in a group is a "pair".
 *
 * Pairs can leave memory apart from their groups, so that even one group can be divided. Once all
 * the copies of some pairs are in memory together, they are counted and dropped. Only that count is
 * saved with a group.
 */
#ifndef BITKIT_SCAN_GROUP_DISTINCT_H
#define BITKIT_SCAN_GROUP_DISTINCT_H

#include "roaring/core/set.h"
#include "scan/group/reducer.h"
#include "scan/keys/table.h"

/* `twin` is NULL, or an earlier reducer of the same values, whose numbers it then shares. */
extern BkReducer *bk_distinct_reducer(BkEquality equality, Oid type, BkReducer *twin);

extern bool bk_is_distinct_reducer(const BkReducer *reducer);

typedef struct BkPairs
{
	int count;
	uint32 *groups;
	uint32 *numbers;
} BkPairs;

/* Zeros start at the first group. */
typedef struct BkPairCursor
{
	uint32 group;
	bool is_open;
	uint32 listed;
	BkSet large;
	BkMemberCursor members;
} BkPairCursor;

/* Lists up to `room` more pairs, in order of their groups. Returns false if there are none. */
extern bool bk_next_pairs(const BkReducer *reducer, void *entries, uint32 group_count,
						  BkPairCursor *cursor, BkPairs *pairs, int room);

/* The hash of a number's value, which is the same in any process. */
extern void bk_hash_values(const BkReducer *reducer, const BkPairs *pairs, uint64 *hashes);

/* The second adds the values that the first wrote, as add() would. */
extern void bk_write_values(const BkReducer *reducer, const BkPairs *pairs, StringInfo into);
extern void bk_read_values(BkReducer *reducer, void *entries, const uint32 *groups, int count,
						   StringInfo from);

/* Forgets all pairs, after counting them if `counts`. The caller then empties their memory. */
extern void bk_drop_pairs(BkReducer *reducer, void *entries, uint32 group_count, bool counts);

#endif
