/* Choosing parts, and replacing them by their merge. */
#include "prelude.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "utils/snapmgr.h"

#include "common/value.h"
#include "compat/heap.h"
#include "follow/records.h"
#include "rollup/store/compact.h"

/* A writer looks at a group about once for each so many bytes that are added to it. */
#define BYTES_BETWEEN_LOOKS 512

/* Merging fewer would rewrite the ids of a bulk load too often. */
#define FEWEST_MERGED 4

/* A part this small joins any merge, since a reader pays more for it than a writer saves. */
#define TINY_PART_BYTES 400

/* Under this, the merge cannot pass the size limit, and so cannot fail. */
#define MOST_MERGED_BYTES (BK_MAX_VALUE_BYTES / 4)

/* A look that steps over this many dead parts, as it must under an old snapshot, skips a write. */
#define DEAD_PARTS_PER_SKIP 16

typedef struct Candidate
{
	BkPart part;
	ItemPointerData row;
	Size size;
} Candidate;

/* Merging a part that its snapshot cannot see would show a transaction rows that are too new. */
static bool
can_merge(const BkParts *parts, const BkPartScan *scan)
{
	const SnapshotData *dirty = scan->scan->xs_snapshot;

	return !TransactionIdIsValid(dirty->xmin) && !TransactionIdIsValid(dirty->xmax) &&
		   (!IsolationUsesXactSnapshot() ||
			table_tuple_satisfies_snapshot(parts->table, scan->slot, GetTransactionSnapshot()));
}

static Candidate *
current_candidate(const BkParts *parts, const BkPartScan *scan)
{
	Candidate *candidate = palloc(sizeof(Candidate));

	*candidate = (Candidate){bk_copy_current_part(scan), scan->slot->tts_tid,
							 bk_part_size(parts->query, bk_current_part(scan))};
	return candidate;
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
choose(List *candidates, bool all)
{
	Size smaller = 0;
	int count = 0;
	ListCell *item;

	list_sort(candidates, by_size);
	foreach (item, candidates)
	{
		Size size = ((Candidate *) lfirst(item))->size;

		if (smaller + size > (all ? BK_MAX_VALUE_BYTES : MOST_MERGED_BYTES))
			break;
		if (all || size <= Max(smaller, TINY_PART_BYTES))
			count = foreach_current_index(item) + 1;
		smaller += size;
	}
	return count >= (all ? 2 : FEWEST_MERGED) ? count : 0;
}

/* Returns how many fewer parts there are. */
static int
merge(BkParts *parts, List *candidates, bool all)
{
	int count = choose(candidates, all), taken = 0;

	if (count == 0 || !bk_may_rewrite_rows(&parts->rollup->follower))
		return 0;

	BkPart *deleted = palloc(count * sizeof(BkPart));

	/* A part cannot be deleted by the command that inserted it. */
	CommandCounterIncrement();
	for (int i = 0; i < count; i++)
	{
		Candidate *candidate = list_nth(candidates, i);

		CHECK_FOR_INTERRUPTS();
		if (bk_delete_row(parts->table, &candidate->row, false))
			deleted[taken++] = candidate->part;
		else if (taken == 0)
			return 0; /* another writer has just started on the same parts */
	}

	BkPart merged = bk_merge_parts(parts->query, deleted, taken, all);

	if (bk_part_adds_nothing(parts->query, merged))
		return taken;
	bk_parts_insert(parts, merged);
	return taken - 1;
}

/*
 * By chance, so that it needs no shared counter, and works when each write has a new session. The
 * rollups of one table get the same chance, so that most single rows pay for no look at all.
 */
static bool
is_time_to_look(Size written, uint32 salt)
{
	uint32 statement = ActiveSnapshotSet() ? GetActiveSnapshot()->curcid : 0;

	return murmurhash32(GetTopTransactionIdIfAny() + murmurhash32(statement + murmurhash32(salt))) %
			   BYTES_BETWEEN_LOOKS <
		   written;
}

/* Each removal looks, because no later write may come to clear away a group that it empties. */
void
bk_compact_after_write(BkParts *parts, BkPart written, uint32 salt)
{
	const BkRollupQuery *query = parts->query;
	bool is_due = is_time_to_look(bk_part_size(query, written), salt);
	ScanKeyData keys[INDEX_MAX_KEYS];
	SnapshotData dirty;
	List *candidates = NIL;
	bool has_others = false;
	int64 rows = 0;
	BkPartScan scan;

	if (parts->rollup->writes_until_compaction-- > 0 ||
		!(is_due || bk_part_number(query, written, BK_PART_ROWS) < 0))
		return;
	InitDirtySnapshot(dirty);
	bk_begin_part_scan(&scan, parts, &dirty, keys, bk_keys_of_group(parts, written, true, keys));
	while (bk_next_part(&scan))
	{
		if (!bk_same_spelling(query, written, bk_current_part(&scan)))
			continue;
		if (can_merge(parts, &scan))
			candidates = lappend(candidates, current_candidate(parts, &scan));
		else
			has_others = true;
		rows += bk_part_number(query, bk_current_part(&scan), BK_PART_ROWS);
	}
	parts->rollup->writes_until_compaction = scan.passed / DEAD_PARTS_PER_SKIP;
	bk_end_part_scan(&scan);
	if (is_due || (rows == 0 && !has_others))
		merge(parts, candidates, rows == 0 && !has_others);
}

/* The candidates have equal keys and one leaf. */
static int64
merge_each_spelling(BkParts *parts, List *candidates)
{
	int64 saved = 0;

	while (candidates != NIL)
	{
		BkPart first = ((Candidate *) linitial(candidates))->part;
		List *same = NIL, *others = NIL;
		ListCell *item;

		foreach (item, candidates)
			if (bk_same_spelling(parts->query, first, ((Candidate *) lfirst(item))->part))
				same = lappend(same, lfirst(item));
			else
				others = lappend(others, lfirst(item));
		saved += merge(parts, same, true);
		candidates = others;
	}
	return saved;
}

int64
bk_compact_fully(BkParts *parts, int64 label)
{
	const BkRollupQuery *query = parts->query;
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit compaction", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = CurrentMemoryContext;
	SnapshotData dirty;
	BkPartScan scan;
	int64 saved = 0;

	CommandCounterIncrement();
	InitDirtySnapshot(dirty);
	bk_begin_part_scan(&scan, parts, &dirty, NULL, 0);
	for (bool has_part = bk_next_part(&scan); has_part;)
	{
		MemoryContextSwitchTo(memory);

		BkPart first = bk_copy_current_part(&scan);
		int64 leaf = bk_part_number(query, first, BK_PART_LEAF);
		List *candidates = NIL;

		do
		{
			if ((label == BK_ALL_LABELS || leaf == label) && leaf != BK_ANCHOR_LABEL &&
				can_merge(parts, &scan))
				candidates = lappend(candidates, current_candidate(parts, &scan));
			MemoryContextSwitchTo(caller);
			has_part = bk_next_part(&scan);
			MemoryContextSwitchTo(memory);
		} while (has_part && bk_part_number(query, bk_current_part(&scan), BK_PART_LEAF) == leaf &&
				 bk_same_group(parts, first, bk_current_part(&scan)));
		saved += merge_each_spelling(parts, candidates);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(memory);
	}
	bk_end_part_scan(&scan);
	MemoryContextDelete(memory);
	CommandCounterIncrement();
	return saved;
}
