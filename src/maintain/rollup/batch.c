/* Collecting changed rows, and writing them as parts. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "lib/ilist.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "maintain/dictionary/dictionary.h"
#include "maintain/rollup/batch.h"
#include "maintain/rollup/compact.h"
#include "maintain/rollup/errors.h"
#include "maintain/rollup/marks.h"
#include "maintain/rollup/plans.h"

/* A row in a tuplestore, apart from values of variable length. */
#define BYTES_PER_ROW 48

/* The rows that one subtransaction has added to, or removed from, one table, for one rollup. */
typedef struct BkBatch
{
	dlist_node link;
	uint64 number;
	Oid view;
	Oid table;
	bool removes;
	SubTransactionId subtransaction;
	MemoryContext memory;
	TupleDesc layout;
	Tuplestorestate *rows;
	Size bytes;
	BkParts parts; /* while it is being written */
} BkBatch;

static dlist_head batches = DLIST_STATIC_INIT(batches);
static Size total_bytes;

/* Changes whenever a batch leaves the list, so that handles know to look for theirs again. */
static uint64 list_version = 1;

static void
unlist(BkBatch *batch)
{
	dlist_delete(&batch->link);
	total_bytes -= batch->bytes;
	list_version++;
}

static void
add_part(TupleTableSlot *group, void *argument)
{
	BkBatch *batch = argument;
	BkPartFilter filter = {group->tts_values, group->tts_isnull, true,
						   bk_partition_of(batch->parts.rollup, batch->table)};
	Size size = bk_parts_add(&batch->parts, filter.keys, filter.key_nulls, filter.partition, group,
							 batch->removes);

	bk_compact_after_write(&batch->parts, filter, size, batch->removes);
}

static void
aggregate(void *argument)
{
	BkBatch *batch = argument;

	bk_aggregate_batch(batch->parts.rollup, batch->rows, add_part, batch);
}

/* Deleting a row must not bring back a key that has been deleted from its dictionary. */
static void
write_parts(void *argument)
{
	BkBatch *batch = argument;

	bk_parts_open(&batch->parts, batch->view);
	if (batch->layout != batch->parts.query->row_layout &&
		!equalTupleDescs(batch->layout, batch->parts.query->row_layout))
		elog(ERROR, "its query was replaced during the statement");
	if (!batch->removes)
		aggregate(batch);
	else if (!bk_without_numbering(aggregate, batch))
		bk_mark_gap(batch->parts.rollup,
					"A row was deleted after its key had left the dictionary.");
	bk_parts_close(&batch->parts);
}

static BkBatch *
find_batch(Oid table, const BkBatchHandle *handle)
{
	dlist_iter each;

	dlist_foreach (each, &batches)
	{
		BkBatch *batch = dlist_container(BkBatch, link, each.cur);

		if (batch->subtransaction == GetCurrentSubTransactionId() &&
			(!OidIsValid(table) || batch->table == table) &&
			(handle == NULL || (batch->view == handle->view && batch->removes == handle->removes)))
			return batch;
	}
	return NULL;
}

/* An outer subtransaction's batch must stay: its parts would be lost if this one rolled back. */
void
bk_write_batches(Oid table)
{
	BkBatch *batch;

	while ((batch = find_batch(table, NULL)) != NULL)
	{
		unlist(batch);
		MemoryContextSetParent(batch->memory, CurrentMemoryContext);
		bk_name_rollup_in_errors(batch->view, write_parts, batch);
		MemoryContextDelete(batch->memory);
	}
}

static void
on_transaction_event(XactEvent event, pg_attribute_unused() void *argument)
{
	/* Each statement's triggers have written its batches, unless an extension left them unfired. */
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
	{
		bk_write_batches(InvalidOid);
		bk_check_recorded_numbers();
	}
	else
		while (!dlist_is_empty(&batches))
			unlist(dlist_head_element(BkBatch, link, &batches));
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId own, SubTransactionId parent,
						pg_attribute_unused() void *argument)
{
	dlist_mutable_iter each;

	dlist_foreach_modify (each, &batches)
	{
		BkBatch *batch = dlist_container(BkBatch, link, each.cur);

		if (batch->subtransaction == own && event == SUBXACT_EVENT_COMMIT_SUB)
			batch->subtransaction = parent;
		else if (batch->subtransaction == own && event == SUBXACT_EVENT_ABORT_SUB)
		{
			unlist(batch);
			MemoryContextDelete(batch->memory);
		}
	}
}

static BkBatch *
new_batch(const BkBatchHandle *handle)
{
	static uint64 last_number;

	if (last_number++ == 0)
	{
		RegisterXactCallback(on_transaction_event, NULL);
		RegisterSubXactCallback(on_subtransaction_event, NULL);
	}

	MemoryContext memory =
		AllocSetContextCreate(TopTransactionContext, "bitkit rollup batch", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	BkBatch *batch = palloc(sizeof(BkBatch));

	/* The tuplestore never spills, and so holds nothing but memory. */
	*batch = (BkBatch){.number = last_number,
					   .view = handle->view,
					   .table = handle->table,
					   .removes = handle->removes,
					   .subtransaction = GetCurrentSubTransactionId(),
					   .memory = memory,
					   .layout = handle->layout,
					   .rows = tuplestore_begin_heap(false, false, MAX_KILOBYTES)};
	MemoryContextSwitchTo(caller);
	dlist_push_head(&batches, &batch->link);
	return batch;
}

/* Returns whether the handle has come to another batch than before. */
static bool
refresh(BkBatchHandle *handle)
{
	uint64 previous = handle->batch_number;

	handle->batch = find_batch(handle->table, handle);
	if (handle->batch == NULL)
		handle->batch = new_batch(handle);
	handle->batch_number = handle->batch->number;
	handle->valid_during = list_version;
	return handle->batch_number != previous;
}

bool
bk_batch_add(BkBatchHandle *handle, const NullableDatum *row)
{
	bool needs_trigger = handle->valid_during != list_version && refresh(handle);
	BkBatch *batch = handle->batch;
	Datum values[BK_ROLLUP_MAX_COLUMNS];
	bool nulls[BK_ROLLUP_MAX_COLUMNS];
	Size bytes = BYTES_PER_ROW;

	Assert(batch->subtransaction == GetCurrentSubTransactionId());
	for (int i = 0; i < batch->layout->natts; i++)
	{
		values[i] = row[i].value;
		nulls[i] = row[i].isnull;
		if (!nulls[i] && TupleDescAttr(batch->layout, i)->attlen == -1)
			bytes += VARSIZE_ANY(DatumGetPointer(values[i]));
	}
	tuplestore_putvalues(batch->rows, batch->layout, values, nulls);
	batch->bytes += bytes;
	total_bytes += bytes;
	if (total_bytes > (Size) Max(work_mem, 4096) * 1024)
		bk_write_batches(InvalidOid);
	return needs_trigger;
}
