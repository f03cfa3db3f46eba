/* Reading and writing a rollup's marks. They are few, so each use scans them all. */
#include "prelude.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "maintain/rollup/marks.h"
#include "maintain/rollup/parts.h"

static const char *const kind_names[] = {"created", "refilled", "outrun", "gap", "detached"};
static const Oid column_types[] = {TEXTOID, REGCLASSOID, TEXTOID};

typedef struct Mark
{
	BkMarkKind kind;
	Oid partition;
	const char *detail;
	ItemPointerData row;
	bool is_live;    /* committed or this transaction's, and not deleted */
	bool is_visible; /* to the snapshot that was asked about */
	bool is_own;
} Mark;

static Relation
open_marks(const BkRollup *rollup, LOCKMODE lock)
{
	Relation table = table_open(rollup->marks, lock);
	TupleDesc layout = RelationGetDescr(table);
	bool matches = layout->natts == lengthof(column_types) &&
				   table->rd_tableam == GetHeapamTableAmRoutine() &&
				   table->rd_rel->relowner == rollup->owner;

	for (int i = 0; matches && i < layout->natts; i++)
		matches = TupleDescAttr(layout, i)->atttypid == column_types[i] &&
				  TupleDescAttr(layout, i)->attnotnull;
	if (!matches)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" does not have the columns and owner that rollup \"%s\" needs",
					   RelationGetRelationName(table), get_rel_name(rollup->view)),
				errhint("Drop the rollup with bitkit_rollup_drop(), and create it again."));
	return table;
}

/* A kind from a later version counts as a gap. */
static BkMarkKind
kind_named(const char *name)
{
	for (Size kind = 0; kind < lengthof(kind_names); kind++)
		if (strcmp(name, kind_names[kind]) == 0)
			return (BkMarkKind) kind;
	return BK_MARK_GAP;
}

/* SnapshotAny takes no predicate locks. */
static List *
list_marks(Relation table, Snapshot snapshot)
{
	TableScanDesc scan = table_beginscan(table, SnapshotAny, 0, NULL);
	TupleTableSlot *slot = table_slot_create(table, NULL);
	List *marks = NIL;

	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		Mark *mark = palloc(sizeof(Mark));
		HeapTuple row = ExecFetchSlotHeapTuple(slot, false, NULL);

		mark->is_live = table_tuple_satisfies_snapshot(table, slot, SnapshotSelf);
		mark->is_visible = table_tuple_satisfies_snapshot(table, slot, snapshot);
		if (!mark->is_live && !mark->is_visible)
			continue;
		slot_getallattrs(slot);
		mark->kind = kind_named(TextDatumGetCString(slot->tts_values[0]));
		mark->partition = DatumGetObjectId(slot->tts_values[1]);
		mark->detail = TextDatumGetCString(slot->tts_values[2]);
		mark->row = slot->tts_tid;
		mark->is_own = TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data));
		marks = lappend(marks, mark);
	}
	ExecDropSingleTupleTableSlot(slot);
	table_endscan(scan);
	return marks;
}

/* Whoever sees the new mark sees the old one too, if this transaction does. */
static bool
is_replaced(const Mark *old, BkMarkKind new_kind)
{
	if (!old->is_live || !old->is_visible || old->is_own)
		return false;
	return old->kind == BK_MARK_OUTRUN ||
		   (old->kind == BK_MARK_REFILLED && new_kind == BK_MARK_REFILLED) ||
		   (old->kind == BK_MARK_DETACHED && get_rel_name(old->partition) == NULL);
}

static void
add_mark(const BkRollup *rollup, BkMarkKind kind, Oid partition, const char *detail)
{
	Relation table = open_marks(rollup, RowExclusiveLock);
	List *marks = list_marks(table, GetTransactionSnapshot());
	bool is_new = true;
	ListCell *item;

	foreach (item, marks)
	{
		Mark *old = lfirst(item);

		if (is_replaced(old, kind))
			bk_delete_row(table, &old->row, false);
		else if (old->is_live && old->kind == kind && old->partition == partition &&
				 (old->is_own || kind == BK_MARK_GAP))
			is_new = false;
	}
	if (is_new)
	{
		Datum values[] = {CStringGetTextDatum(kind_names[kind]), ObjectIdGetDatum(partition),
						  CStringGetTextDatum(detail)};

		heap_insert(table, heap_form_tuple(RelationGetDescr(table), values, (bool[3]){false}),
					GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, NULL);
	}
	table_close(table, NoLock);
	CommandCounterIncrement();
}

void
bk_mark(const BkRollup *rollup, BkMarkKind kind, Oid partition)
{
	add_mark(rollup, kind, partition, "");
}

void
bk_mark_gap(const BkRollup *rollup, const char *cause)
{
	add_mark(rollup, BK_MARK_GAP, InvalidOid, cause);
}

bool
bk_has_mark(const BkRollup *rollup, BkMarkKind kind, Oid partition)
{
	Relation table = open_marks(rollup, AccessShareLock);
	List *marks = list_marks(table, SnapshotSelf);
	ListCell *item;

	table_close(table, NoLock);
	foreach (item, marks)
		if (((Mark *) lfirst(item))->kind == kind &&
			((Mark *) lfirst(item))->partition == partition)
			return true;
	return false;
}

void
bk_clear_marks(const BkRollup *rollup, BkMarkKind kind)
{
	Relation table = open_marks(rollup, RowExclusiveLock);
	List *marks = list_marks(table, SnapshotSelf);
	ListCell *item;

	foreach (item, marks)
		if (((Mark *) lfirst(item))->kind == kind)
			bk_delete_row(table, &((Mark *) lfirst(item))->row, true);
	table_close(table, NoLock);
	CommandCounterIncrement();
}

/* A READ COMMITTED statement that a refill overtakes still gives the answer as of its start. */
static bool
makes_snapshot_too_old(const Mark *mark)
{
	switch (mark->kind)
	{
		case BK_MARK_CREATED:
			return !mark->is_visible;
		case BK_MARK_REFILLED:
		case BK_MARK_GAP:
			return !mark->is_visible && !mark->is_own && IsolationUsesXactSnapshot();
		case BK_MARK_OUTRUN:
			return mark->is_own;
		default:
			return false;
	}
}

const char *
bk_read_marks(const BkRollup *rollup, bool *is_too_old)
{
	Relation table = open_marks(rollup, AccessShareLock);
	List *marks = list_marks(table, GetActiveSnapshot());
	const char *gap = NULL;
	ListCell *item;

	table_close(table, NoLock);
	*is_too_old = false;
	foreach (item, marks)
	{
		const Mark *mark = lfirst(item);

		if (mark->kind == BK_MARK_GAP && mark->is_visible && gap == NULL)
			gap = mark->detail;
		*is_too_old |= makes_snapshot_too_old(mark);
	}
	return gap;
}
