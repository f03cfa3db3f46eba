/*
 * Writing the rows of a filter table.
 *
 * A writer takes each row of a part that it can lock at once, and leaves one row that unites them
 * with its own keys. Rows that are locked, or that have changed since its snapshot, it leaves for a
 * later writer to fold in. It works below the executor, which would wait for such a row, or raise a
 * serialization failure.
 */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/relscan.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "storage/lock.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "maintain/filter_table/writer.h"

/* A row lists up to this many hashes. Beyond that it holds bits, which are quicker to probe. */
#define MAX_LISTED_HASHES 32

struct BkTableWriter
{
	BkFilterTable *table;
	EState *executor;
	ResultRelInfo target;
	TupleTableSlot *old_row;
	TupleTableSlot *new_row;
	MemoryContext part_memory;
};

/* The coming contents of a row, in both forms. The hashes count only while they all fit. */
typedef struct Contents
{
	uint8 bits[BK_PART_BYTES];
	uint64 hashes[MAX_LISTED_HASHES];
	Size hash_count;
} Contents;

static void
see_own_writes(BkFilterTable *table)
{
	CommandCounterIncrement();
	table->snapshot.curcid = GetCurrentCommandId(false);
}

BkTableWriter *
bk_writer_begin(BkFilterTable *table)
{
	EState *executor = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(executor->es_query_cxt);
	BkTableWriter *writer = palloc0(sizeof(BkTableWriter));

	see_own_writes(table);
	executor->es_snapshot = &table->snapshot;
	writer->table = table;
	writer->executor = executor;
	InitResultRelInfo(&writer->target, table->relation, 0, NULL, 0);
	ExecOpenIndices(&writer->target, false);
	writer->old_row = table_slot_create(table->relation, &executor->es_tupleTable);
	writer->new_row = table_slot_create(table->relation, &executor->es_tupleTable);
	writer->part_memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit filter part", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(caller);
	return writer;
}

void
bk_writer_end(BkTableWriter *writer)
{
	see_own_writes(writer->table);
	ExecCloseIndices(&writer->target);
	ExecResetTupleTable(writer->executor->es_tupleTable, false);
	FreeExecutorState(writer->executor);
}

/* Equal tags would make one insert wait for another. They must also differ from restored ones. */
static int64
new_tag(void)
{
	static uint64 tag;

	if (tag == 0 && !pg_strong_random(&tag, sizeof(tag)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate a random tag"));
	return (int64) tag++;
}

/* Where the rows of a part are that are both current and visible. Unites them into any `bits`. */
static List *
find_rows(BkTableWriter *writer, int32 part, uint8 *bits)
{
	BkFilterTable *table = writer->table;
	SysScanDesc scan = bk_part_scan(table, SnapshotSelf, part);
	List *places = NIL;
	HeapTuple row;

	while ((row = bk_next_current_row(table, scan)) != NULL)
	{
		places =
			lappend(places, memcpy(palloc(sizeof(row->t_self)), &row->t_self, sizeof(row->t_self)));
		if (bits != NULL)
			bk_part_absorb(&table->shape, part, bits, bk_part_row_data(table, row));
	}
	systable_endscan_ordered(scan);
	return places;
}

static bool
lock_row(BkTableWriter *writer, ItemPointer place)
{
	TM_FailureData failure;

	return table_tuple_lock(writer->table->relation, place, &writer->table->snapshot,
							writer->old_row, GetCurrentCommandId(true), LockTupleExclusive,
							LockWaitSkip, 0, &failure) == TM_Ok;
}

/* Replaces the row that was locked last, or else inserts one. */
static void
store_row(BkTableWriter *writer, bool replace, int32 part, const void *data, Size size)
{
	TupleTableSlot *row = ExecClearTuple(writer->new_row);
	bytea *value = palloc(VARHDRSZ + size);
	bool is_null;

	SET_VARSIZE(value, VARHDRSZ + size);
	memcpy(VARDATA(value), data, size);
	row->tts_values[BK_COLUMN_PART - 1] = Int32GetDatum(part);
	row->tts_values[BK_COLUMN_TAG - 1] =
		replace ? slot_getattr(writer->old_row, BK_COLUMN_TAG, &is_null) : Int64GetDatum(new_tag());
	row->tts_values[BK_COLUMN_DATA - 1] = PointerGetDatum(value);
	memset(row->tts_isnull, 0, BK_COLUMN_COUNT * sizeof(bool));
	ExecStoreVirtualTuple(row);

	/* The executor caches things here that must last as long as it does. */
	MemoryContext caller = MemoryContextSwitchTo(writer->executor->es_query_cxt);

	if (replace)
		ExecSimpleRelationUpdate(&writer->target, writer->executor, NULL, writer->old_row, row);
	else
		ExecSimpleRelationInsert(&writer->target, writer->executor, row);
	ResetPerTupleExprContext(writer->executor);
	MemoryContextSwitchTo(caller);
}

static void
list_hashes(Contents *contents, const void *hashes, Size count)
{
	if (contents->hash_count + count <= MAX_LISTED_HASHES)
		memcpy(contents->hashes + contents->hash_count, hashes, count * sizeof(uint64));
	contents->hash_count += count;
}

/* Unites the rows that can be locked into `contents`, and deletes all but the last of them. */
static bool
take_rows(BkTableWriter *writer, int32 part, List *places, Contents *contents)
{
	ItemPointer kept = NULL;
	ListCell *cell;

	foreach (cell, places)
	{
		CHECK_FOR_INTERRUPTS();
		if (!lock_row(writer, lfirst(cell)))
			continue;

		HeapTuple row = ExecFetchSlotHeapTuple(writer->old_row, false, NULL);
		const bytea *data = bk_part_row_data(writer->table, row);

		/* Bits count as more hashes than fit. */
		bk_part_absorb(&writer->table->shape, part, contents->bits, data);
		list_hashes(contents, VARDATA_ANY(data), VARSIZE_ANY_EXHDR(data) / sizeof(uint64));

		/* Keep the row with bits, whose new version may then fit on the same page. */
		if (kept == NULL || VARSIZE_ANY_EXHDR(data) == BK_PART_BYTES)
		{
			if (kept != NULL)
				simple_table_tuple_delete(writer->table->relation, kept, &writer->table->snapshot);
			kept = lfirst(cell);
		}
		else
			simple_table_tuple_delete(writer->table->relation, lfirst(cell),
									  &writer->table->snapshot);
	}
	return kept != NULL && table_tuple_fetch_row_version(writer->table->relation, kept, SnapshotAny,
														 writer->old_row);
}

static void
add_to_part(BkTableWriter *writer, int32 part, Contents *contents)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->part_memory);
	uint8 stored[BK_PART_BYTES] = {0};
	List *places = find_rows(writer, part, stored);

	bk_bloom_merge(BK_BLOOM_INTERSECT, stored, stored, contents->bits, BK_PART_BYTES);
	if (memcmp(stored, contents->bits, BK_PART_BYTES) != 0)
	{
		bool replace = take_rows(writer, part, places, contents);

		if (contents->hash_count <= MAX_LISTED_HASHES)
			store_row(writer, replace, part, contents->hashes,
					  contents->hash_count * sizeof(uint64));
		else
			store_row(writer, replace, part, contents->bits, BK_PART_BYTES);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(writer->part_memory);
}

void
bk_writer_add_bits(BkTableWriter *writer, int32 part, const uint8 *bits)
{
	static const uint8 zeros[BK_PART_BYTES];
	Contents contents;

	CHECK_FOR_INTERRUPTS();
	if (memcmp(bits, zeros, BK_PART_BYTES) == 0)
		return;
	memcpy(contents.bits, bits, BK_PART_BYTES);
	contents.hash_count = MAX_LISTED_HASHES + 1;
	add_to_part(writer, part, &contents);
}

void
bk_writer_add_hashes(BkTableWriter *writer, const uint64 *hashes, Size count)
{
	const BkBloomShape *shape = &writer->table->shape;

	for (Size done = 0, run; done < count; done += run)
	{
		int32 part = bk_part_of(shape, hashes[done]);
		Contents contents = {0};

		run = bk_part_run(shape, hashes + done, count - done);
		bk_bloom_add_hashes(shape, contents.bits, (uint64) part * BK_PART_BLOCKS, hashes + done,
							run);
		list_hashes(&contents, hashes + done, run);
		add_to_part(writer, part, &contents);
	}
}

void
bk_write_header(BkFilterTable *table)
{
	BkTableWriter *writer = bk_writer_begin(table);
	List *places = find_rows(writer, BK_HEADER_PART, NULL);

	store_row(writer, places != NIL && lock_row(writer, linitial(places)), BK_HEADER_PART,
			  &table->shape, sizeof(table->shape));
	bk_writer_end(writer);
}

/*
 * Holds a claim on a key type until the transaction ends. Claims on one type do not conflict, and a
 * claim on another is an error, not a wait.
 */
static void
claim_key_type(BkFilterTable *table, BkKeyType key_type)
{
	Oid id = RelationGetRelid(table->relation);
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, id, key_type);
	(void) LockAcquire(&tag, RowExclusiveLock, false, false);
	for (BkKeyType other = BK_KEY_NONE + 1; other <= BK_KEY_LAST; other++)
	{
		if (other == key_type)
			continue;
		SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, id, other);
		if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
			bk_bloom_refuse_key(other, key_type, BK_BLOOM_ADD);
		LockRelease(&tag, ShareLock, false);
	}
}

bool
bk_prepare_for_keys(BkFilterTable *table, BkKeyType key_type)
{
	bool is_visible = bk_filter_table_read_latest_header(table);

	if (table->shape.key_type == BK_KEY_NONE)
	{
		claim_key_type(table, key_type);

		/* Another claim may have been committed in between. */
		bk_filter_table_read_latest_header(table);
		if (table->shape.key_type == BK_KEY_NONE)
		{
			table->shape.key_type = key_type;
			bk_write_header(table);
		}
	}
	bk_bloom_check_key(table->shape.key_type, key_type, BK_BLOOM_ADD);
	return is_visible;
}

void
bk_check_writable(Oid table)
{
	const char *action = "a write to a filter table";

	if (!isTempNamespace(get_rel_namespace(table)))
		PreventCommandIfReadOnly(action);
	PreventCommandIfParallelMode(action);
}
