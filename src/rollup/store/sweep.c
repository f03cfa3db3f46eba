/* Reading or changing many parts at once. */
#include "prelude.h"

#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "common/sort.h"
#include "compat/heap.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "rollup/store/sweep.h"
#include "scan/read/heap.h"

typedef struct Sweep
{
	BkParts *parts;
	BkPartEditor edit;
	void *argument;
	MemoryContext scratch;
	bool only_looks;
	bool has_changed;
	bool must_repeat;
	bool outruns_snapshot;
} Sweep;

static bool
is_newer_than_transaction(const BkParts *parts, ItemPointer row)
{
	TupleTableSlot *slot = table_slot_create(parts->table, NULL);
	bool is_seen = table_tuple_fetch_row_version(parts->table, row, SnapshotAny, slot) &&
				   table_tuple_satisfies_snapshot(parts->table, slot, GetTransactionSnapshot());

	ExecDropSingleTupleTableSlot(slot);
	return !is_seen;
}

static void
sweep_part(Sweep *sweep, HeapTuple row)
{
	BkParts *parts = sweep->parts;
	MemoryContext caller = MemoryContextSwitchTo(sweep->scratch);
	BkPart part = bk_empty_part(parts->query);

	heap_deform_tuple(row, RelationGetDescr(parts->table), part.values, part.nulls);

	BkEdit edit = sweep->edit(parts->query, part, &row->t_self, sweep->argument);

	if (edit != BK_LEAVE && sweep->only_looks)
		sweep->outruns_snapshot = true;
	else if (edit != BK_LEAVE)
	{
		sweep->outruns_snapshot |= edit == BK_REPLACE && IsolationUsesXactSnapshot() &&
								   is_newer_than_transaction(parts, &row->t_self);
		if (!bk_delete_row(parts->table, &row->t_self, true))
			sweep->must_repeat = true;
		else
		{
			sweep->has_changed = true;
			if (edit == BK_REPLACE && !bk_part_adds_nothing(parts->query, part))
				bk_parts_insert(parts, part);
		}
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(sweep->scratch);
}

static bool
sweep_page(const BkBatch *rows, BlockNumber page, const OffsetNumber *places, void *argument)
{
	for (int i = 0; i < rows->count; i++)
	{
		HeapTupleData row = {.t_data = rows->tuples[i]};

		ItemPointerSet(&row.t_self, page, places[i]);
		sweep_part(argument, &row);
	}
	return true;
}

static void
pass(Sweep *sweep, const BkPart *group, Snapshot snapshot)
{
	ScanKeyData keys[INDEX_MAX_KEYS];
	BkPartScan scan;

	sweep->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit sweep", ALLOCSET_DEFAULT_SIZES);
	snapshot = RegisterSnapshot(snapshot);
	if (group == NULL)
		bk_visit_heap(sweep->parts->table, snapshot, sweep_page, sweep);
	else
	{
		bk_begin_part_scan(&scan, sweep->parts, snapshot, keys,
						   bk_keys_of_group(sweep->parts, *group, false, keys));
		while (bk_next_part(&scan))
			sweep_part(sweep, ExecFetchSlotHeapTuple(scan.slot, false, NULL));
		bk_end_part_scan(&scan);
	}
	UnregisterSnapshot(snapshot);
	MemoryContextDelete(sweep->scratch);
	if (sweep->has_changed)
		CommandCounterIncrement();
}

/* An old snapshot still sees the parts that others have merged since. */
static void
notice_leftovers(Sweep *sweep, const BkPart *group)
{
	sweep->only_looks = true;
	if (IsolationUsesXactSnapshot() && !sweep->outruns_snapshot)
		pass(sweep, group, GetTransactionSnapshot());
	if (sweep->outruns_snapshot)
		bk_outrun_snapshot(&sweep->parts->rollup->follower);
}

void
bk_sweep_under(BkParts *parts, Snapshot snapshot, BkPartEditor edit, void *argument)
{
	Sweep sweep = {parts, edit, .argument = argument};

	pass(&sweep, NULL, snapshot);
	if (sweep.must_repeat)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("rollup \"%s\" was changed meanwhile", get_rel_name(parts->rollup->view)),
				errhint("Try again."));
	if (sweep.has_changed)
		notice_leftovers(&sweep, NULL);
}

/* A pass that loses no part to another transaction has seen all that were there when it began. */
bool
bk_sweep(BkParts *parts, const BkPart *group, BkPartEditor edit, void *argument)
{
	Sweep sweep = {parts, edit, .argument = argument};

	CommandCounterIncrement();
	do
	{
		sweep.must_repeat = false;
		pass(&sweep, group, GetLatestSnapshot());
	} while (sweep.must_repeat);
	notice_leftovers(&sweep, group);
	return sweep.has_changed;
}

BkEdit
bk_retire_part(const BkRollupQuery *query, BkPart part)
{
	bk_set_part_number(query, part, BK_PART_LEAF, BK_HISTORY_LABEL);
	bk_set_part_number(query, part, BK_PART_CHECKSUM, 0);
	bk_set_part_number(query, part, BK_PART_DELETED, 0);
	return BK_REPLACE;
}

BkLabels
bk_labels_of(const List *leaves, const List *records)
{
	BkLabels labels = {palloc((list_length(leaves) + list_length(records)) * sizeof(int64)), 0};
	List *sorted = list_copy(leaves);
	bool *is_recorded = palloc0(list_length(leaves));
	ListCell *item;

	list_sort(sorted, list_oid_cmp);
	foreach (item, sorted != NIL ? records : NIL)
	{
		const BkRecord *record = lfirst(item);
		const ListCell *leaf =
			bsearch(&list_make_oid_cell(record->table), sorted->elements, list_length(sorted),
					sizeof(ListCell), (int (*)(const void *, const void *)) list_oid_cmp);

		if (leaf == NULL || record->kind != BK_RECORD_LEAF)
			continue;
		is_recorded[leaf - sorted->elements] = true;
		labels.sorted[labels.count++] = record->label;
	}
	foreach (item, sorted)
		if (!is_recorded[foreach_current_index(item)])
			labels.sorted[labels.count++] = bk_leaf_label(records, lfirst_oid(item));
	bk_sort_int64(labels.sorted, labels.count);
	return labels;
}

bool
bk_has_label(BkLabels labels, int64 label)
{
	int low = 0, high = labels.count;

	while (low < high)
		if (labels.sorted[(low + high) / 2] < label)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	return low < labels.count && labels.sorted[low] == label;
}
