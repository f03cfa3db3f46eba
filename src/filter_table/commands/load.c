/*
 * Loading columns into a filter table, within maintenance_work_mem.
 *
 * The source is read once. A range of parts that fits in memory is built there and written in
 * order. A larger range deals its hashes out to temporary files, one for each smaller range. Keys
 * for which the bits have no room go to a file of their own, and are then added as any others are.
 */
#include "prelude.h"

#include <math.h>

#include "commands/tablespace.h"
#include "executor/spi.h"
#include "lib/hyperloglog.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "common/sort.h"
#include "common/value.h"
#include "filter_table/deferred.h"
#include "filter_table/header.h"
#include "filter_table/commands/load.h"
#include "filter_table/probe.h"
#include "filter_table/writer.h"
#include "follow/records.h"
#include "server/sql.h"

#define BATCH_LENGTH 1024

/* At this size the bits of a range stay in the processor's cache. */
#define BEST_RANGE_BYTES ((Size) 8 << 20)

#define MAX_FILES 256

#define SKETCH_BITS 14

/* Counting errs, and so the last of the room is left to the keys' own writer. */
#define UNUSED_ROOM 0.02

/* A key, and the copies that sorting and writing take. */
#define BYTES_PER_EXCESS_KEY 32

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
	BkLevel level;
	MemoryContext memory;
	int32 first_part;
	int32 parts;
	uint8 *bits; /* if the range fits in memory */
	Batch *subranges;
	int32 subrange_parts; /* 0 if it fits */
} Range;

/* Counts different keys, to within about 1%. */
typedef struct Counter
{
	hyperLogLogState sketch;
	int64 keys;
} Counter;

struct BkLoad
{
	BkFilterTable table;
	Range range;
	Counter counter;
	double room;      /* for different keys in the bits */
	int64 next_count; /* of keys, at which that is looked at again */
	bool is_full;
	Batch excess;
};

typedef struct Receiver
{
	DestReceiver methods;
	const BkKeySource *source;
	BkLoad *load;
	MemoryContext key_memory;
	Batch batch;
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
	Range range = {
		.shape = shape, .level = bk_first_level(shape), .first_part = first_part, .parts = parts};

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
spill(MemoryContext memory, Batch *batch)
{
	if (batch->file == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(memory);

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
		uint32 offset = bk_part_of(&range->level, hashes[i]) - range->first_part;
		Batch *batch = &range->subranges[offset / (uint32) range->subrange_parts];

		batch->hashes[batch->count++] = hashes[i];
		if (batch->count == BATCH_LENGTH)
			spill(range->memory, batch);
	}
}

static void end_range(Range *range, BkTableWriter *writer);

static void
load_subrange(const Range *parent, int32 offset, Batch *batch, BkTableWriter *writer)
{
	/* A few keys need no bits in memory. */
	if (batch->file == NULL)
	{
		bk_writer_add_hashes(writer, batch->hashes,
							 bk_sort_unique_uint64(batch->hashes, batch->count));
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
count_hashes(const uint64 *hashes, int count, void *counter)
{
	for (int i = 0; i < count; i++)
		addHyperLogLog(&((Counter *) counter)->sketch, (uint32) hashes[i]);
	((Counter *) counter)->keys += count;
	return true;
}

/* The sketch has 32-bit hashes, so past some billions the count of all keys must do. */
static double
different_keys(Counter *counter)
{
	return fmin(estimateHyperLogLog(&counter->sketch), (double) counter->keys);
}

double
bk_count_keys(const List *sources, const List *leaves, Snapshot snapshot)
{
	Counter counter = {0};

	initHyperLogLog(&counter.sketch, SKETCH_BITS);
	bk_scan_keys(sources, leaves, snapshot, count_hashes, &counter);
	return different_keys(&counter);
}

BkLoad *
bk_begin_load(Oid filter, BkKeyType key_type)
{
	BkLoad *load = palloc0(sizeof(BkLoad));
	BkTableReader reader;

	bk_await_rewrites(filter);
	bk_filter_table_open(&load->table, filter, RowExclusiveLock, ACL_NO_RIGHTS);

	const char *fault = bk_header_prepare_for_keys(&load->table, key_type);

	if (fault != NULL)
		bk_refuse_in_doubt(filter, "load", fault);
	bk_reader_begin(&reader, &load->table, RegisterSnapshot(GetLatestSnapshot()));
	load->room = bk_reader_room(&reader);
	bk_reader_end(&reader);
	UnregisterSnapshot(reader.snapshot);
	load->next_count = (int64) Max(load->room, 0);
	PrepareTempTablespaces();
	initHyperLogLog(&load->counter.sketch, SKETCH_BITS);
	load->range =
		begin_range(&load->table.shape, 0, bk_first_level(&load->table.shape).last_part + 1);
	return load;
}

/* The room is used up in steps, since some of the keys may have been repeats. */
bool
bk_load_hashes(const uint64 *hashes, int count, void *argument)
{
	BkLoad *load = argument;

	while (count > 0 && !load->is_full)
	{
		int taken = (int) Min(count, load->next_count - load->counter.keys);

		add_to_range(&load->range, hashes, taken);
		count_hashes(hashes, taken, &load->counter);
		hashes += taken;
		count -= taken;
		if (count == 0)
			break;

		double left = load->room - different_keys(&load->counter);

		load->is_full = left < 1 + UNUSED_ROOM * load->room;
		load->next_count += (int64) left;
	}
	for (int i = 0; i < count; i++)
	{
		load->excess.hashes[load->excess.count++] = hashes[i];
		if (load->excess.count == BATCH_LENGTH)
			spill(GetMemoryChunkContext(load), &load->excess);
	}
	load->counter.keys += count;
	return true;
}

static void
add_excess(BkLoad *load)
{
	BufFile *file = load->excess.file;
	Size room = file == NULL ? 0
							 : (Size) Min(load->counter.keys, (int64) maintenance_work_mem * 1024 /
																  BYTES_PER_EXCESS_KEY);
	uint64 *hashes = palloc_extended((room + BATCH_LENGTH) * sizeof(uint64), MCXT_ALLOC_HUGE);
	Size count = load->excess.count;

	memcpy(hashes, load->excess.hashes, count * sizeof(uint64));
	if (file != NULL && BufFileSeek(file, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind a temporary file"));
	while ((count += file != NULL
						 ? BufFileRead(file, hashes + count, room * sizeof(uint64)) / sizeof(uint64)
						 : 0) > 0)
	{
		BkTableWriter *writer = bk_writer_begin(&load->table);

		bk_writer_add_hashes(writer, hashes, bk_sort_unique_uint64(hashes, count));
		bk_writer_end(writer);
		count = 0;
	}
	if (file != NULL)
		BufFileClose(file);
	pfree(hashes);
}

int64
bk_finish_load(BkLoad *load)
{
	BkTableWriter *writer = bk_writer_begin(&load->table);

	end_range(&load->range, writer);
	bk_writer_end(writer);
	add_excess(load);
	bk_note_written(RelationGetRelid(load->table.relation));
	bk_filter_table_close(&load->table);
	return load->counter.keys;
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
	if (batch->count == BATCH_LENGTH)
	{
		bk_load_hashes(batch->hashes, BATCH_LENGTH, receiver->load);
		batch->count = 0;
	}
	return true;
}

void
bk_require_readable(const BkKeySource *source)
{
	if (pg_class_aclcheck(source->table, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
		pg_attribute_aclcheck(source->table, source->column, GetUserId(), ACL_SELECT) !=
			ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(source->table));
	if (check_enable_rls(source->table, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot load a filter from \"%s\" under row security",
					   get_rel_name(source->table)),
				errdetail("The rows that a policy hides would test absent."),
				errhint("Load it as a role that the policies do not apply to."));
}

void
bk_load_column(BkLoad *load, const BkKeySource *source)
{
	Receiver *receiver = palloc(sizeof(Receiver));
	const char *sql = psprintf("SELECT %s FROM %s",
							   quote_identifier(get_attname(source->table, source->column, false)),
							   bk_relation_sql(source->table));

	bk_require_readable(source);
	*receiver = (Receiver){*None_Receiver, source, load,
						   .key_memory = AllocSetContextCreate(
							   load->range.memory, "bitkit filter key", ALLOCSET_DEFAULT_SIZES)};
	receiver->methods.receiveSlot = receive_row;
	receiver->methods.mydest = DestTuplestore;
	SPI_connect();

	int outcome = SPI_execute_extended(sql, &(SPIExecuteOptions){.dest = &receiver->methods});

	if (outcome < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(outcome));
	SPI_finish();
	bk_load_hashes(receiver->batch.hashes, (int) receiver->batch.count, load);
}
