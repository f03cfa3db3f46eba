/*
 * The table of parts, read and written beneath SQL. That needs no privilege, fires no trigger,
 * raises no serialization failure, and sends nothing to a publication.
 */
#ifndef BITKIT_MAINTAIN_ROLLUP_PARTS_H
#define BITKIT_MAINTAIN_ROLLUP_PARTS_H

#include "access/tableam.h"
#include "nodes/execnodes.h"

#include "maintain/role.h"
#include "maintain/rollup/rollup.h"

/* While it is open, the session acts as the rollup's owner and has an active snapshot. */
typedef struct BkParts
{
	BkRollup *rollup;
	const BkRollupQuery *query;
	Relation table;
	Relation index; /* on the keys and the partition, or NULL if somebody has dropped it */
	TupleTableSlot *written;
	EState *estate;
	ResultRelInfo *target;
	BkRoleSwitch role;
	MemoryContext caller;
} BkParts;

/* Also enters a memory context that lasts until the close. */
extern void bk_parts_open(BkParts *parts, Oid view);
extern void bk_parts_close(BkParts *parts);

/*
 * Inserts the part that a row of plans.h stands for, and returns its size; or inserts nothing and
 * returns 0, if it would add nothing.
 */
extern Size bk_parts_add(BkParts *parts, const Datum *keys, const bool *key_nulls, Oid partition,
						 const TupleTableSlot *totals, bool negate);

extern void bk_parts_insert(BkParts *parts, const Datum *values, const bool *nulls);

/* False if another transaction has deleted the row, or is doing so and `wait` is false. */
extern bool bk_delete_row(Relation table, ItemPointer row, bool wait);

/* About what it costs to merge a part, in bytes. */
extern Size bk_part_size(const BkParts *parts, const Datum *values, const bool *nulls);

/* Which parts a scan finds. */
typedef struct BkPartFilter
{
	const Datum *keys; /* NULL for every group */
	const bool *key_nulls;
	bool by_partition;
	Oid partition;
} BkPartFilter;

/* The slot is deformed. It runs in a memory context that is reset for each part. */
typedef void (*BkPartVisitor)(BkParts *parts, TupleTableSlot *part, void *argument);

/* Visits the parts group by group. Returns how many row versions it had to step over. */
extern int64 bk_parts_scan(BkParts *parts, BkPartFilter filter, Snapshot snapshot,
						   BkPartVisitor visit, void *argument);

/* Whether two parts belong to the same group and partition. */
extern bool bk_parts_match(const BkParts *parts, const Datum *a, const bool *a_nulls,
						   const Datum *b, const bool *b_nulls);

#endif
