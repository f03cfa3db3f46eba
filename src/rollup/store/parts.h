/*
 * The table of parts, read and written beneath SQL. That needs no privilege, fires no trigger,
 * raises no serialization failure, and sends no insertion to a publication.
 */
#ifndef BITKIT_ROLLUP_STORE_PARTS_H
#define BITKIT_ROLLUP_STORE_PARTS_H

#include "access/genam.h"
#include "executor/tuptable.h"

#include "rollup/define/rollup.h"

typedef struct BkParts
{
	BkRollup *rollup;
	const BkRollupQuery *query;
	Relation table;
	Relation index; /* on the keys and the leaf */
	List *indexes;
	ScanKey group_keys; /* made when first needed */
	MemoryContext memory;
} BkParts;

/* The rollup's tables must be sound. Closing keeps the lock. */
extern void bk_parts_open(BkParts *parts, BkRollup *rollup, LOCKMODE lock);
extern void bk_parts_close(BkParts *parts);

extern void bk_parts_insert(BkParts *parts, BkPart part);

/* Steps through the index. */
typedef struct BkPartScan
{
	IndexScanDesc scan;
	TupleTableSlot *slot; /* the current part, which is deformed */
	int64 passed;         /* row versions that it had to step over */
} BkPartScan;

extern void bk_begin_part_scan(BkPartScan *scan, BkParts *parts, Snapshot snapshot, ScanKey keys,
							   int key_count);
extern bool bk_next_part(BkPartScan *scan);
extern void bk_end_part_scan(BkPartScan *scan);

/* Scan keys for the parts with these keys, and for their leaf too if asked. Returns how many. */
extern int bk_keys_of_group(BkParts *parts, BkPart part, bool with_leaf, ScanKey keys);

static inline BkPart
bk_current_part(const BkPartScan *scan)
{
	return (BkPart){scan->slot->tts_values, scan->slot->tts_isnull};
}

/* Both are in the current memory context. Every column of the first is NULL. */
extern BkPart bk_empty_part(const BkRollupQuery *query);
extern BkPart bk_copy_current_part(const BkPartScan *scan);

/* Whether the keys of two parts are equal, and whether they also have the same bytes. */
extern bool bk_same_group(const BkParts *parts, BkPart a, BkPart b);
extern bool bk_same_spelling(const BkRollupQuery *query, BkPart a, BkPart b);

extern bool bk_part_adds_nothing(const BkRollupQuery *query, BkPart part);

/* Whether a part is from before the measure at this place in the query's list. */
extern bool bk_part_lacks(const BkRollupQuery *query, BkPart part, int measure);

/* The parts have one spelling and one leaf. */
extern BkPart bk_merge_parts(const BkRollupQuery *query, const BkPart *parts, int count,
							 bool is_last);

typedef struct BkTimeBounds
{
	int64 least;
	int64 greatest;
} BkTimeBounds;

/* `column` is the first of a time column's two. */
static inline BkTimeBounds
bk_time_bounds(const BkPart *parts, int count, int column)
{
	BkTimeBounds bounds = {PG_INT64_MAX, PG_INT64_MIN};

	for (int i = 0; i < count; i++)
	{
		bounds.least = Min(bounds.least, DatumGetInt64(parts[i].values[column]));
		bounds.greatest = Max(bounds.greatest, DatumGetInt64(parts[i].values[column + 1]));
	}
	return bounds;
}

/* About what it costs to merge a part, in bytes. */
extern Size bk_part_size(const BkRollupQuery *query, BkPart part);

/* XXH3 of the bytes of a value that is passed by reference. */
extern uint64 bk_hash_image(Datum value, int length);

/* Runs work for a writer. Its error is returned as a sentence, or raised if the writer must fail.
 */
extern const char *bk_try_for_writer(const BkRollup *rollup, void (*work)(void *), void *argument);

#endif
