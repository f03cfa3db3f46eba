/*
 * Adding keys to the rows of a filter table.
 *
 * Rewriting a part's bits costs 1.6 kB of WAL, and as much space until the old version can be
 * removed. A loose row costs a tenth of that. So keys are written as loose rows, and merged into
 * the bits once a part has enough of them to share the cost.
 */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "utils/snapmgr.h"

#include "maintain/filter_table/cursor.h"
#include "maintain/filter_table/rows.h"
#include "maintain/filter_table/writer.h"

/* A part's bits are rewritten for this many new keys, whose loose rows would take as much space. */
#define MIN_KEYS_TO_REWRITE 16

/* It takes more while an open snapshot keeps old versions alive, since probes step over each. */
#define MIN_KEYS_TO_REWRITE_AGAIN 64

/* Loose rows are merged when a part has this many. One new key in COUNT_EVERY counts them. */
#define MIN_LOOSE_ROWS_TO_MERGE 24
#define COUNT_EVERY 8

struct BkTableWriter
{
	BkFilterTable *table;
	BkRowWriter rows;
	BkRowCursor cursor;
};

/* The rows of bits that a part has now. */
typedef struct Part
{
	int32 number;
	List *places;
	bool is_recent; /* as is_recent() says of any of them */
	uint8 bits[BK_PART_BYTES];
} Part;

BkTableWriter *
bk_writer_begin(BkFilterTable *table)
{
	BkTableWriter *writer = palloc(sizeof(BkTableWriter));

	writer->table = table;
	bk_rows_begin(&writer->rows, table);
	if (table->index != NULL)
		bk_cursor_open(&writer->cursor, table, SnapshotSelf);
	return writer;
}

void
bk_writer_end(BkTableWriter *writer)
{
	if (writer->table->index != NULL)
		bk_cursor_close(&writer->cursor);
	bk_rows_end(&writer->rows);
	pfree(writer);
}

/* The next row that is both current and visible to the caller. */
static TupleTableSlot *
next_row(BkTableWriter *writer, int32 last_part)
{
	while (bk_cursor_next(&writer->cursor, last_part))
		if (bk_rows_caller_sees(writer->table, writer->cursor.row))
			return writer->cursor.row;
	return NULL;
}

/* Whether another transaction wrote the row, and some snapshot may be older than that. */
static bool
is_recent(BkTableWriter *writer, TupleTableSlot *row)
{
	TransactionId author = HeapTupleHeaderGetXmin(ExecFetchSlotHeapTuple(row, false, NULL)->t_data);

	return TransactionIdIsNormal(author) && !TransactionIdIsCurrentTransactionId(author) &&
		   !GlobalVisCheckRemovableXid(writer->table->relation, author);
}

/* A damaged row is left for probes to report: it must not fail the insert that brought a key. */
static void
read_part(BkTableWriter *writer, int32 number, Part *part)
{
	uint8 scratch[BK_PART_BYTES];
	TupleTableSlot *row;

	*part = (Part){.number = number};
	bk_cursor_seek(&writer->cursor, number, number);
	while ((row = next_row(writer, number)) != NULL)
	{
		const uint8 *bits = bk_row_bits(row, &writer->table->shape, number, scratch);

		if (bits == NULL)
			continue;
		bk_bloom_merge(BK_BLOOM_UNITE, part->bits, part->bits, bits, BK_PART_BYTES);

		ItemPointer place = palloc(sizeof(ItemPointerData));

		*place = row->tts_tid;
		part->places = lappend(part->places, place);
		part->is_recent |= is_recent(writer, row);
	}
}

/* Returns the last bucket of the part, having gone to its first. */
static int32
seek_loose_rows(BkTableWriter *writer, const Part *part)
{
	const BkBloomShape *shape = &writer->table->shape;
	int32 last = bk_first_bucket_of_part(shape, part->number + 1);

	bk_cursor_seek(&writer->cursor, bk_first_bucket_of_part(shape, part->number), last);
	return last;
}

static TupleTableSlot *
next_loose_row(BkTableWriter *writer, const Part *part, int32 last_bucket, uint64 *hash)
{
	TupleTableSlot *row;

	while ((row = next_row(writer, last_bucket)) != NULL)
		if (bk_row_hash(row, hash) && bk_part_of(&writer->table->shape, *hash) == part->number)
			break;
	return row;
}

/* Recent rows do not count: while a snapshot keeps them alive, merging them would free nothing. */
static bool
has_enough_loose_rows(BkTableWriter *writer, const Part *part)
{
	int32 last_bucket = seek_loose_rows(writer, part);
	int old = 0, recent = 0;
	TupleTableSlot *row;
	uint64 hash;

	while (old < MIN_LOOSE_ROWS_TO_MERGE && recent < 2 * MIN_LOOSE_ROWS_TO_MERGE &&
		   (row = next_loose_row(writer, part, last_bucket, &hash)) != NULL)
	{
		if (is_recent(writer, row))
			recent++;
		else
			old++;
	}
	return old == MIN_LOOSE_ROWS_TO_MERGE;
}

/*
 * Replaces the part's rows by one, which holds its `bits` and the keys of its loose rows. Rows that
 * another transaction has locked or changed are left for a later merge.
 */
static void
rewrite_part(BkTableWriter *writer, Part *part)
{
	int32 last_bucket = seek_loose_rows(writer, part);
	bool has_row = false;
	TupleTableSlot *row;
	ListCell *place;
	uint64 hash;

	while ((row = next_loose_row(writer, part, last_bucket, &hash)) != NULL)
		if (bk_rows_delete(&writer->rows, &row->tts_tid))
			bk_part_add(&writer->table->shape, part->bits, &hash, 1);
	foreach (place, part->places)
	{
		if (has_row)
			(void) bk_rows_delete(&writer->rows, lfirst(place));
		else
			has_row = bk_rows_lock(&writer->rows, lfirst(place));
	}
	bk_rows_store(&writer->rows, has_row, part->number, part->bits, BK_PART_BYTES);
}

static bool
has_loose_row(BkTableWriter *writer, uint64 hash)
{
	int32 bucket = bk_bucket_of(hash);
	TupleTableSlot *row;
	uint64 stored;

	bk_cursor_seek(&writer->cursor, bucket, bucket);
	while ((row = next_row(writer, bucket)) != NULL)
		if (bk_row_hash(row, &stored) && stored == hash)
			return true;
	return false;
}

void
bk_writer_add_loose(BkTableWriter *writer, const uint64 *hashes, Size count)
{
	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (writer->table->index == NULL || !has_loose_row(writer, hashes[i]))
			bk_rows_store(&writer->rows, false, bk_bucket_of(hashes[i]), &hashes[i],
						  sizeof(uint64));
	}
}

static void
add_to_part(BkTableWriter *writer, const uint64 *hashes, Size count)
{
	const BkBloomShape *shape = &writer->table->shape;
	uint64 new_keys[MIN_KEYS_TO_REWRITE_AGAIN];
	Size new_count = 0;
	bool counts_loose_rows = false;
	Part part;

	read_part(writer, bk_part_of(shape, hashes[0]), &part);

	Size enough = part.is_recent ? MIN_KEYS_TO_REWRITE_AGAIN : MIN_KEYS_TO_REWRITE;

	for (Size i = 0; i < count && new_count < enough; i++)
	{
		if (bk_part_has(shape, part.bits, hashes[i]))
			continue;
		new_keys[new_count++] = hashes[i];
		counts_loose_rows |= !part.is_recent && hashes[i] % COUNT_EVERY == 0;
	}
	if (new_count == enough || (counts_loose_rows && has_enough_loose_rows(writer, &part)))
	{
		bk_part_add(shape, part.bits, hashes, count);
		rewrite_part(writer, &part);
	}
	else
		bk_writer_add_loose(writer, new_keys, new_count);
	list_free_deep(part.places);
}

void
bk_writer_add_hashes(BkTableWriter *writer, const uint64 *hashes, Size count)
{
	for (Size done = 0, run; done < count; done += run)
	{
		CHECK_FOR_INTERRUPTS();
		run = bk_part_run(&writer->table->shape, hashes + done, count - done);
		add_to_part(writer, hashes + done, run);
	}
}

void
bk_writer_add_bits(BkTableWriter *writer, int32 number, const uint8 *bits)
{
	static const uint8 zeros[BK_PART_BYTES];
	uint8 united[BK_PART_BYTES];
	Part part;

	CHECK_FOR_INTERRUPTS();
	if (memcmp(bits, zeros, BK_PART_BYTES) == 0)
		return;

	read_part(writer, number, &part);
	bk_bloom_merge(BK_BLOOM_UNITE, united, part.bits, bits, BK_PART_BYTES);
	if (memcmp(united, part.bits, BK_PART_BYTES) != 0)
	{
		memcpy(part.bits, united, BK_PART_BYTES);
		rewrite_part(writer, &part);
	}
	list_free_deep(part.places);
}
