/* Filling parts from whole tables, and sweeping them away. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "commands/progress.h"
#include "commands/tablecmds.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "maintain/rollup/bulk.h"
#include "maintain/rollup/compact.h"
#include "maintain/rollup/marks.h"
#include "maintain/rollup/plans.h"

/* A row's share of one total's state, which may be a buffer that has just doubled. */
#define STATE_BYTES_PER_ROW 24

typedef struct Fill
{
	BkParts *parts;
	Oid table;
	bool reports_progress;
	int64 pages_done;
	int64 pages;
} Fill;

static void
add_part(TupleTableSlot *group, void *argument)
{
	Fill *fill = argument;

	bk_parts_add(fill->parts, group->tts_values, group->tts_isnull,
				 bk_partition_of(fill->parts->rollup, fill->table), group, false);
}

/* Hashing can spill groups to disk but not their states, so a large table is read in slices. */
static BlockNumber
pages_per_slice(const BkRollupQuery *query)
{
	double states = 1;
	ListCell *item;

	foreach (item, query->measures)
		if (((BkMeasure *) lfirst(item))->kind->ids != BK_IDS_NONE)
			states += ((BkMeasure *) lfirst(item))->total_count;

	double rows = maintenance_work_mem * 1024.0 / (states * STATE_BYTES_PER_ROW);

	return (BlockNumber) Min(Max(rows / MaxHeapTuplesPerPage, 16), 1 << 20);
}

static void
report_progress(Fill *fill, BlockNumber pages)
{
	int64 tenths_before = 10 * fill->pages_done / fill->pages;

	fill->pages_done += pages;
	if (!fill->reports_progress)
		return;
	pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, fill->pages_done);
	if (10 * fill->pages_done / fill->pages > tenths_before &&
		fill->pages > pages_per_slice(fill->parts->query))
		ereport(NOTICE, errmsg("rollup \"%s\": read %d%% of \"%s\"",
							   get_rel_name(fill->parts->rollup->view),
							   (int) (100 * fill->pages_done / fill->pages),
							   get_rel_name(fill->parts->rollup->source)));
}

/* Whether the transaction's snapshot sees other rows of the table than the active one does. */
static bool
is_behind(Relation table)
{
	if (!IsolationUsesXactSnapshot())
		return false;

	TableScanDesc scan = table_beginscan(table, SnapshotAny, 0, NULL);
	TupleTableSlot *row = table_slot_create(table, NULL);
	bool differs = false;

	while (!differs && table_scan_getnextslot(scan, ForwardScanDirection, row))
		differs = table_tuple_satisfies_snapshot(table, row, GetActiveSnapshot()) !=
				  table_tuple_satisfies_snapshot(table, row, GetTransactionSnapshot());
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	return differs;
}

static BlockNumber
count_pages(Oid id)
{
	if (get_rel_relkind(id) != RELKIND_RELATION)
		return 0;

	Relation table = table_open(id, AccessShareLock);
	BlockNumber pages = RelationGetNumberOfBlocks(table);

	table_close(table, NoLock);
	return pages;
}

/* Returns the number of slices. */
static int
fill_from_table(Fill *fill)
{
	BlockNumber pages = count_pages(fill->table), step = pages_per_slice(fill->parts->query);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit rollup fill", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	int slices = 0;

	for (uint64 first = 0; first < pages; first += step, slices++)
	{
		bk_aggregate_pages(fill->parts->rollup, fill->table, (BlockNumber) first,
						   first + step < pages ? (BlockNumber) (first + step) : InvalidBlockNumber,
						   add_part, fill);
		report_progress(fill, (BlockNumber) Min(step, pages - first));
		MemoryContextReset(memory);
	}
	if (pages > 0)
	{
		Relation table = table_open(fill->table, NoLock);

		if (is_behind(table))
			bk_mark(fill->parts->rollup, BK_MARK_OUTRUN, InvalidOid);
		table_close(table, NoLock);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	return slices;
}

void
bk_fill(BkParts *parts, const List *tables, bool reports_progress)
{
	Fill fill = {.parts = parts, .reports_progress = reports_progress};
	int slices = 0;
	ListCell *item;

	foreach (item, tables)
		fill.pages += count_pages(lfirst_oid(item));
	if (reports_progress)
	{
		pgstat_progress_start_command(PROGRESS_COMMAND_CREATE_INDEX, parts->rollup->source);
		pgstat_progress_update_param(PROGRESS_CREATEIDX_INDEX_OID, parts->rollup->view);
		pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, fill.pages);
	}
	bk_set_for_role("work_mem", psprintf("%d", Max(maintenance_work_mem / 4, 64)));
	bk_set_for_role("hash_mem_multiplier", "1");
	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	foreach (item, tables)
	{
		fill.table = lfirst_oid(item);
		slices += fill_from_table(&fill);
	}
	PopActiveSnapshot();
	if (slices > 1)
		bk_compact_fully(parts,
						 (BkPartFilter){.by_partition = list_length(tables) == 1,
										.partition = bk_partition_of(parts->rollup, fill.table)});
	if (reports_progress)
		pgstat_progress_end_command();
}

typedef struct Sweep
{
	BkPartEditor edit;
	void *argument;
	bool has_found;
	bool must_repeat;
	bool outruns_snapshot;
} Sweep;

static void
sweep_part(BkParts *parts, TupleTableSlot *part, void *argument)
{
	Sweep *sweep = argument;

	if (sweep->edit != NULL &&
		!sweep->edit(parts, part->tts_values, part->tts_isnull, sweep->argument))
		return;
	if (!bk_delete_row(parts->table, &part->tts_tid, true))
	{
		sweep->must_repeat = true;
		return;
	}
	sweep->has_found = true;
	if (sweep->edit == NULL)
		return;
	if (IsolationUsesXactSnapshot() &&
		!table_tuple_satisfies_snapshot(parts->table, part, GetTransactionSnapshot()))
		sweep->outruns_snapshot = true;
	bk_parts_insert(parts, part->tts_values, part->tts_isnull);
}

static void
notice_leftover(BkParts *parts, TupleTableSlot *part, void *argument)
{
	Sweep *sweep = argument;

	if (sweep->edit == NULL ||
		sweep->edit(parts, part->tts_values, part->tts_isnull, sweep->argument))
		sweep->outruns_snapshot = true;
}

static void
scan_under(Snapshot (*take)(void), BkParts *parts, BkPartFilter filter, BkPartVisitor visit,
		   Sweep *sweep)
{
	CommandCounterIncrement();

	Snapshot snapshot = RegisterSnapshot(take());

	bk_parts_scan(parts, filter, snapshot, visit, sweep);
	UnregisterSnapshot(snapshot);
}

/* A pass that loses no part to another transaction has seen all that were there when it began. */
bool
bk_sweep(BkParts *parts, BkPartFilter filter, BkPartEditor edit, void *argument)
{
	Sweep sweep = {.edit = edit, .argument = argument};

	do
	{
		sweep.must_repeat = false;
		scan_under(GetLatestSnapshot, parts, filter, sweep_part, &sweep);
	} while (sweep.must_repeat);
	if (IsolationUsesXactSnapshot() && !sweep.outruns_snapshot)
		scan_under(GetTransactionSnapshot, parts, filter, notice_leftover, &sweep);
	if (sweep.outruns_snapshot)
		bk_mark(parts->rollup, BK_MARK_OUTRUN, InvalidOid);
	return sweep.has_found;
}

/* No snapshot can have seen rows in a table that is new and empty. */
static bool
is_new_and_empty(Oid id)
{
	Relation table = table_open(id, AccessShareLock);
	bool is_new = table->rd_createSubid != InvalidSubTransactionId;

	table_close(table, NoLock);
	return is_new && count_pages(id) == 0;
}

void
bk_refill(Oid view, const List *tables)
{
	BkParts parts;
	ListCell *item;

	bk_parts_open(&parts, view);
	foreach (item, tables)
	{
		Oid table = lfirst_oid(item);
		BkPartFilter filter = {.by_partition = true,
							   .partition = bk_partition_of(parts.rollup, table)};

		if (parts.rollup->mode == BK_SUBTRACT)
			bk_sweep(&parts, filter, NULL, NULL);
		if (!is_new_and_empty(table))
			bk_mark(parts.rollup, BK_MARK_REFILLED, InvalidOid);
	}
	bk_fill(&parts, tables, false);
	bk_parts_close(&parts);
}
