/* Choosing parts, and replacing them by their merge. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "common/hashfn.h"
#include "utils/snapmgr.h"

#include "common/value.h"
#include "maintain/rollup/compact.h"
#include "maintain/rollup/plans.h"

/* A writer looks at a group about once for each so many bytes that are added to it. */
#define BYTES_BETWEEN_LOOKS 4096

/* Merging fewer would rewrite the ids of a bulk load too often. */
#define FEWEST_MERGED 4

/* Under this, the merge cannot pass the size limit, and so cannot fail. */
#define MOST_MERGED_BYTES (BK_MAX_VALUE_BYTES / 4)

/* A look that steps over this many dead parts, as it must under an old snapshot, skips a write. */
#define DEAD_PARTS_PER_SKIP 16

typedef struct Candidate
{
	HeapTuple tuple;
	Size size;
	int64 rows;
} Candidate;

typedef struct Merging
{
	SnapshotData dirty;
	MemoryContext memory;
	List *candidates;
	Datum *values; /* of the first candidate */
	bool *nulls;
	bool has_others; /* parts that this transaction cannot merge */
	BkParts *parts;
	int64 parts_saved;
} Merging;

static void
start_group(Merging *group, BkParts *parts)
{
	*group = (Merging){.parts = parts,
					   .memory = AllocSetContextCreate(CurrentMemoryContext, "bitkit compaction",
													   ALLOCSET_DEFAULT_SIZES)};
	InitDirtySnapshot(group->dirty);

	/* A part cannot be deleted by the command that inserted it. */
	CommandCounterIncrement();
}

/* Merging a part that its snapshot cannot see would show a transaction rows that are too new. */
static bool
can_merge(Merging *group, TupleTableSlot *part)
{
	return !TransactionIdIsValid(group->dirty.xmin) && !TransactionIdIsValid(group->dirty.xmax) &&
		   (!IsolationUsesXactSnapshot() ||
			table_tuple_satisfies_snapshot(group->parts->table, part, GetTransactionSnapshot()));
}

static void
collect(BkParts *parts, TupleTableSlot *part, void *argument)
{
	Merging *group = argument;
	TupleDesc layout = parts->query->part_layout;

	if (!can_merge(group, part))
	{
		group->has_others = true;
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(group->memory);
	Candidate *candidate = palloc(sizeof(Candidate));

	*candidate = (Candidate){ExecCopySlotHeapTuple(part),
							 bk_part_size(parts, part->tts_values, part->tts_isnull),
							 DatumGetInt64(part->tts_values[bk_rows_column(parts->query)])};
	if (group->candidates == NIL)
	{
		group->values = palloc(layout->natts * sizeof(Datum));
		group->nulls = palloc(layout->natts * sizeof(bool));
		heap_deform_tuple(candidate->tuple, part->tts_tupleDescriptor, group->values, group->nulls);
	}
	group->candidates = lappend(group->candidates, candidate);
	MemoryContextSwitchTo(caller);
}

static int
by_size(const ListCell *a, const ListCell *b)
{
	Size first = ((Candidate *) lfirst(a))->size, second = ((Candidate *) lfirst(b))->size;

	return (first > second) - (first < second);
}

/*
 * How many of the smallest candidates to merge. Unless all are wanted, a part joins only others
 * that together are as large, so an id is rewritten a logarithmic number of times.
 */
static int
choose(Merging *group, bool all)
{
	Size smaller = 0;
	int count = 0;
	ListCell *item;

	list_sort(group->candidates, by_size);
	foreach (item, group->candidates)
	{
		Size size = ((Candidate *) lfirst(item))->size;

		if (smaller + size > MOST_MERGED_BYTES)
			break;
		if (all || size <= smaller)
			count = foreach_current_index(item) + 1;
		smaller += size;
	}
	return count >= (all ? 2 : FEWEST_MERGED) ? count : 0;
}

static void
insert_merge(TupleTableSlot *totals, void *argument)
{
	Merging *group = argument;
	Oid partition = DatumGetObjectId(group->values[bk_partition_column(group->parts->query)]);

	if (bk_parts_add(group->parts, group->values, group->nulls, partition, totals, false) > 0)
		group->parts_saved--;
}

static void
merge(Merging *group, int count)
{
	if (count == 0)
		return;

	MemoryContext caller = MemoryContextSwitchTo(group->memory);
	Tuplestorestate *deleted = tuplestore_begin_heap(false, false, maintenance_work_mem);

	for (int i = 0; i < count; i++)
	{
		HeapTuple part = ((Candidate *) list_nth(group->candidates, i))->tuple;

		CHECK_FOR_INTERRUPTS();
		if (bk_delete_row(group->parts->table, &part->t_self, false))
			tuplestore_puttuple(deleted, part);
		else if (tuplestore_tuple_count(deleted) == 0)
			break; /* another writer has just started on the same parts */
	}
	group->parts_saved += tuplestore_tuple_count(deleted);
	if (tuplestore_tuple_count(deleted) > 0)
		bk_aggregate_parts(group->parts->rollup, deleted, insert_merge, group);
	tuplestore_end(deleted);
	MemoryContextSwitchTo(caller);
	CommandCounterIncrement();
}

/* By chance, so that it needs no shared counter, and works when each write has a new session. */
static bool
is_time_to_look(Size written)
{
	static uint32 writes;

	return hash_combine(murmurhash32(++writes), murmurhash32(GetTopTransactionIdIfAny())) %
			   BYTES_BETWEEN_LOOKS <
		   written;
}

static bool
has_no_rows(const Merging *group)
{
	int64 rows = 0;
	ListCell *item;

	foreach (item, group->candidates)
		rows += ((Candidate *) lfirst(item))->rows;
	return rows == 0 && !group->has_others;
}

/* Each removal looks, because no later write may come to clear away a group that it empties. */
void
bk_compact_after_write(BkParts *parts, BkPartFilter filter, Size written, bool removes)
{
	bool is_due = is_time_to_look(written);
	Merging group;

	if (parts->rollup->writes_until_compaction-- > 0 || !(is_due || removes) ||
		parts->index == NULL)
		return;
	start_group(&group, parts);
	parts->rollup->writes_until_compaction =
		bk_parts_scan(parts, filter, &group.dirty, collect, &group) / DEAD_PARTS_PER_SKIP;

	bool is_empty = has_no_rows(&group);

	if (is_due || is_empty)
		merge(&group, choose(&group, is_empty));
	MemoryContextDelete(group.memory);
}

static void
finish_group(Merging *group)
{
	merge(group, choose(group, true));
	group->candidates = NIL;
	MemoryContextReset(group->memory);
}

static void
collect_each_group(BkParts *parts, TupleTableSlot *part, void *argument)
{
	Merging *group = argument;

	if (group->candidates != NIL &&
		!bk_parts_match(parts, group->values, group->nulls, part->tts_values, part->tts_isnull))
		finish_group(group);
	collect(parts, part, group);
}

int64
bk_compact_fully(BkParts *parts, BkPartFilter filter)
{
	Merging group;

	start_group(&group, parts);
	bk_parts_scan(parts, filter, &group.dirty, collect_each_group, &group);
	finish_group(&group);
	MemoryContextDelete(group.memory);
	return group.parts_saved;
}
