/*
 * Loading columns into a filter table, within maintenance_work_mem.
 *
 * The source is read once. A range of parts that fits in memory is built there and written in
 * order. A larger range deals its hashes out to temporary files, one for each smaller range.
 */
#include "prelude.h"

#include "commands/tablespace.h"
#include "executor/spi.h"
#include "storage/buffile.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "common/sort.h"
#include "common/value.h"
#include "maintain/filter_table/header.h"
#include "maintain/filter_table/load.h"
#include "maintain/filter_table/writer.h"
#include "maintain/sql.h"

#define BATCH_LENGTH 1024

/* At this size the bits of a range stay in the processor's cache. */
#define BEST_RANGE_BYTES ((Size) 8 << 20)

#define MAX_FILES 256

/* Each open file has our batch and a buffer of its own. */
#define BYTES_PER_FILE (sizeof(Batch) + BLCKSZ + 1024)

typedef struct Batch
{
	BufFile *file; /* where it is written when full; NULL until then */
	Size count;
	uint64 hashes[BATCH_LENGTH];
} Batch;

typedef struct Range
{
	const BkBloomShape *shape;
	MemoryContext memory;
	int32 first_part;
	int32 parts;
	uint8 *bits; /* if the range fits in memory */
	Batch *subranges;
	int32 subrange_parts; /* 0 if it fits */
} Range;

typedef struct Receiver
{
	DestReceiver methods;
	const BkKeySource *source;
	MemoryContext key_memory;
	Range range;
	Batch batch;
	int64 keys;
} Receiver;

static int32
divide_up(int32 dividend, int32 divisor)
{
	return (dividend - 1) / divisor + 1;
}

/* Bits get half of the memory, and each level of files a sixteenth. */
static Range
begin_range(const BkBloomShape *shape, int32 first_part, int32 parts)
{
	Size budget = (Size) maintenance_work_mem * 1024;
	Size bytes = parts * BK_PART_BYTES;
	Range range = {.shape = shape, .first_part = first_part, .parts = parts};

	range.memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit filter load", ALLOCSET_SMALL_SIZES);
	if (bytes <= budget / 2)
	{
		range.bits = MemoryContextAllocHuge(range.memory, bytes);
		bk_copy_bytes(range.bits, NULL, bytes);
		return range;
	}

	int32 wanted = divide_up(parts, (int32) (Min(BEST_RANGE_BYTES, budget / 2) / BK_PART_BYTES));
	int32 affordable = (int32) Min(MAX_FILES, Max(2, budget / 16 / BYTES_PER_FILE));

	range.subrange_parts = divide_up(parts, Min(wanted, affordable));
	range.subranges = MemoryContextAllocZero(range.memory, divide_up(parts, range.subrange_parts) *
															   sizeof(Batch));
	return range;
}

static void
spill(Range *range, Batch *batch)
{
	if (batch->file == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(range->memory);

		batch->file = BufFileCreateTemp(false);
		MemoryContextSwitchTo(caller);
	}
	BufFileWrite(batch->file, batch->hashes, sizeof(batch->hashes));
	batch->count = 0;
}

static void
add_to_range(Range *range, const uint64 *hashes, Size count)
{
	CHECK_FOR_INTERRUPTS();
	if (range->subrange_parts == 0)
	{
		bk_bloom_add_hashes(range->shape, range->bits, (uint64) range->first_part * BK_PART_BLOCKS,
							hashes, count);
		return;
	}
	for (Size i = 0; i < count; i++)
	{
		uint32 offset = bk_part_of(range->shape, hashes[i]) - range->first_part;
		Batch *batch = &range->subranges[offset / (uint32) range->subrange_parts];

		batch->hashes[batch->count++] = hashes[i];
		if (batch->count == BATCH_LENGTH)
			spill(range, batch);
	}
}

static void end_range(Range *range, BkTableWriter *writer);

static void
load_subrange(const Range *parent, int32 offset, Batch *batch, BkTableWriter *writer)
{
	/* A few keys need no bits in memory. */
	if (batch->file == NULL)
	{
		bk_sort_uint64(batch->hashes, batch->count);
		bk_writer_add_hashes(writer, batch->hashes, batch->count);
		return;
	}

	Range range = begin_range(parent->shape, parent->first_part + offset,
							  Min(parent->subrange_parts, parent->parts - offset));
	Size bytes;

	add_to_range(&range, batch->hashes, batch->count);
	if (BufFileSeek(batch->file, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind a temporary file"));
	while ((bytes = BufFileRead(batch->file, batch->hashes, sizeof(batch->hashes))) > 0)
		add_to_range(&range, batch->hashes, bytes / sizeof(uint64));
	BufFileClose(batch->file);
	end_range(&range, writer);
}

static void
end_range(Range *range, BkTableWriter *writer)
{
	if (range->subrange_parts == 0)
		for (int32 i = 0; i < range->parts; i++)
			bk_writer_add_bits(writer, range->first_part + i, range->bits + i * BK_PART_BYTES);
	else
		for (int32 i = 0; i < divide_up(range->parts, range->subrange_parts); i++)
			load_subrange(range, i * range->subrange_parts, &range->subranges[i], writer);
	MemoryContextDelete(range->memory);
}

static bool
receive_row(TupleTableSlot *row, DestReceiver *self)
{
	Receiver *receiver = (Receiver *) self;
	Batch *batch = &receiver->batch;
	bool is_null;
	Datum value = slot_getattr(row, 1, &is_null);

	if (is_null)
		return true;

	/* A key may be fetched from TOAST, or converted to UTF-8. */
	MemoryContext caller = MemoryContextSwitchTo(receiver->key_memory);

	batch->hashes[batch->count++] = bk_source_hash(receiver->source, value);
	MemoryContextSwitchTo(caller);
	if (!receiver->key_memory->isReset)
		MemoryContextReset(receiver->key_memory);

	receiver->keys++;
	if (batch->count == BATCH_LENGTH)
	{
		add_to_range(&receiver->range, batch->hashes, batch->count);
		batch->count = 0;
	}
	return true;
}

static void
start_receiving(pg_attribute_unused() DestReceiver *self, pg_attribute_unused() int operation,
				pg_attribute_unused() TupleDesc columns)
{
}

static void
stop_receiving(pg_attribute_unused() DestReceiver *self)
{
}

static void
check_source(BkFilterTable *table, const BkKeySource *source)
{
	if (check_enable_rls(source->table, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot load a filter from \"%s\" under row security",
					   get_rel_name(source->table)),
				errdetail("The rows that a policy hides would test absent."),
				errhint("Load it as a role that the policies do not apply to."));

	const char *fault = bk_header_prepare_for_keys(table, source->key_type);

	if (fault != NULL)
		bk_filter_table_report_damage(table, fault);
	if (!bk_header_matches_snapshot(table))
		bk_refuse_old_snapshot(table);
}

/*
 * Selects a function of the column, or with "" the column itself, as the caller and with a new
 * snapshot. The rows go to `receiver`, or if that is NULL to SPI_tuptable.
 */
static void
select_from_source(const char *function, const BkKeySource *source, DestReceiver *receiver)
{
	const char *column = quote_identifier(get_attname(source->table, source->column, false));
	const char *sql =
		psprintf("SELECT %s(%s) FROM %s", function, column, bk_relation_sql(source->table));
	int outcome = SPI_execute_extended(sql, &(SPIExecuteOptions){.dest = receiver});

	if (outcome < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(outcome));
}

int64
bk_count_source_keys(List *sources)
{
	int64 keys = 0;
	ListCell *item;
	bool is_null;

	SPI_connect();
	foreach (item, sources)
	{
		select_from_source("pg_catalog.count", lfirst(item), NULL);
		keys +=
			DatumGetInt64(SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null));
	}
	SPI_finish();
	return keys;
}

void
bk_begin_load(BkFilterTable *table, Oid id, AclMode rights)
{
	bk_filter_table_check_writable(id);
	bk_filter_table_open(table, id, RowExclusiveLock, rights);
	PushActiveSnapshot(GetTransactionSnapshot());
	bk_filter_table_use_snapshot(table);
}

int64
bk_finish_load(BkFilterTable *table, List *sources)
{
	Receiver *receiver = palloc0(sizeof(Receiver));
	ListCell *item;

	foreach (item, sources)
		check_source(table, lfirst(item));
	PrepareTempTablespaces();
	receiver->methods = (DestReceiver){receive_row, start_receiving, stop_receiving, stop_receiving,
									   DestTuplestore};
	receiver->range = begin_range(&table->shape, 0, bk_part_count(&table->shape));
	receiver->key_memory =
		AllocSetContextCreate(receiver->range.memory, "bitkit filter key", ALLOCSET_DEFAULT_SIZES);

	SPI_connect();
	foreach (item, sources)
	{
		receiver->source = lfirst(item);
		select_from_source("", receiver->source, &receiver->methods);
	}
	SPI_finish();
	add_to_range(&receiver->range, receiver->batch.hashes, receiver->batch.count);

	BkTableWriter *writer = bk_writer_begin(table);

	end_range(&receiver->range, writer);
	bk_writer_end(writer);
	bk_filter_table_close(table);
	PopActiveSnapshot();
	return receiver->keys;
}
