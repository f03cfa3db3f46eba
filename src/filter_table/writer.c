/*
 * Adding keys to the rows of a filter table.
 *
 * Rewriting a part's bits costs 1.6 kB of WAL, and as much space until the old version can be
 * removed. A loose row costs a tenth of that. So keys are written as loose rows, and merged into
 * their part once it has enough of them to share the cost.
 */
#include "prelude.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "common/sort.h"
#include "filter_table/parts/part.h"
#include "filter_table/writer.h"

/* A row of bits is rewritten for this many new keys, whose loose rows would take as much space. */
#define KEYS_TO_REWRITE_BITS 16
#define PRINT_BYTES_PER_NEW_KEY 200

/* It takes this many times more while an open snapshot keeps old versions alive, since probes step
 * over each. */
#define RECENT_FACTOR 4

struct BkTableWriter
{
	BkFilterTable *table;
	BkRowWriter rows;
	BkRowCursor cursor;
	SnapshotData dirty;
};

BkTableWriter *
bk_writer_begin(BkFilterTable *table)
{
	BkTableWriter *writer = palloc(sizeof(BkTableWriter));

	writer->table = table;
	InitDirtySnapshot(writer->dirty);
	bk_rows_begin(&writer->rows, table);
	if (table->index != NULL)
		bk_cursor_open(&writer->cursor, table, &writer->dirty);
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

/* Under SERIALIZABLE a key that a rival has added must be written again, or the two would not
 * conflict. */
static bool
is_rivals(const BkTableWriter *writer)
{
	return TransactionIdIsValid(writer->dirty.xmin) ||
		   (IsolationIsSerializable() &&
			bk_is_hidden_from(GetActiveSnapshot(), bk_row_author(writer->cursor.row)));
}

static bool
is_recent(const BkTableWriter *writer)
{
	TransactionId author = bk_row_author(writer->cursor.row);

	return TransactionIdIsNormal(author) && !TransactionIdIsCurrentTransactionId(author) &&
		   !GlobalVisCheckRemovableXid(writer->table->relation, author);
}

/* A damaged row is left for probes to report: it must not fail the insert that brought a key. */
static BkOpenPart
open_part(BkTableWriter *writer, const BkLevel *level, int32 number)
{
	BkOpenPart part = {&writer->rows, level, .number = number};

	bk_cursor_seek(&writer->cursor, number, number);
	while (bk_cursor_next(&writer->cursor, number))
	{
		Size size;
		const uint8 *data = bk_row_data(writer->cursor.row, &size);
		BkPartRow *row = palloc(sizeof(BkPartRow) + size);

		*row = (BkPartRow){bk_parse_row(level, memcpy(row + 1, data, size), size),
						   writer->cursor.row->tts_tid};
		part.has_rival |= is_rivals(writer);
		if (is_rivals(writer) || row->contents.kind == BK_ROW_DAMAGED)
			continue;
		part.rows = lappend(part.rows, row);
		part.bytes += size;
		part.count += row->contents.count;
		part.overflows |= row->contents.overflows;
		part.is_recent |= is_recent(writer);
	}
	return part;
}

static void
seek_loose_rows(BkTableWriter *writer, const BkOpenPart *part)
{
	bk_cursor_seek(&writer->cursor, bk_first_bucket_of_part(part->level, part->number),
				   bk_first_bucket_of_part(part->level, part->number + 1));
}

static bool
next_loose_row(BkTableWriter *writer, const BkOpenPart *part, uint64 *hash)
{
	while (bk_cursor_next(&writer->cursor, bk_first_bucket_of_part(part->level, part->number + 1)))
		if (!is_rivals(writer) && bk_row_hash(writer->cursor.row, hash) &&
			bk_part_of(part->level, *hash) == part->number)
			return true;
	return false;
}

/* Recent rows do not count: while a snapshot keeps them alive, merging them would free nothing. */
static bool
has_loose_rows(BkTableWriter *writer, const BkOpenPart *part, Size enough)
{
	Size old = 0, recent = 0;
	uint64 hash;

	seek_loose_rows(writer, part);
	while (old < enough && recent < 2 * enough && next_loose_row(writer, part, &hash))
		++*(is_recent(writer) ? &recent : &old);
	return old == enough;
}

/* Only some of the new keys have the loose rows counted. */
static bool
is_worth_rewriting(BkTableWriter *writer, const BkOpenPart *part, BkHashes fresh)
{
	Size enough =
		part->level->number == 0 ? KEYS_TO_REWRITE_BITS : part->bytes / PRINT_BYTES_PER_NEW_KEY + 1;
	bool counts = false;

	if (fresh.count >= enough * (part->is_recent ? RECENT_FACTOR : 1))
		return true;
	for (Size i = 0; i < fresh.count && !part->is_recent && !part->has_rival; i++)
		counts |= fresh.items[i] % ((enough + 1) / 2) == 0;
	return counts && has_loose_rows(writer, part, enough + enough / 2);
}

/* A row that another transaction has locked or changed is left for a later merge. */
static BkHashes
with_loose_rows(BkTableWriter *writer, const BkOpenPart *part, BkHashes keys)
{
	Size capacity = keys.count;
	uint64 hash;

	seek_loose_rows(writer, part);
	while (!part->has_rival && next_loose_row(writer, part, &hash))
	{
		if (!bk_rows_delete(&writer->rows, &writer->cursor.row->tts_tid))
			continue;
		if (keys.count == capacity)
			keys.items = repalloc_huge(keys.items, (capacity *= 2) * sizeof(uint64));
		keys.items[keys.count++] = hash;
	}
	keys.count = bk_sort_unique_uint64(keys.items, keys.count);
	return keys;
}

void
bk_writer_add_loose(BkTableWriter *writer, const uint64 *hashes, Size count)
{
	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		bk_rows_store(&writer->rows, false, bk_bucket_of(hashes[i]), &hashes[i], sizeof(uint64));
	}
}

static bool
has_loose_row(BkTableWriter *writer, uint64 hash)
{
	uint64 stored;

	bk_cursor_seek(&writer->cursor, bk_bucket_of(hash), bk_bucket_of(hash));
	while (bk_cursor_next(&writer->cursor, bk_bucket_of(hash)))
		if (!is_rivals(writer) && bk_row_hash(writer->cursor.row, &stored) && stored == hash)
			return true;
	return false;
}

static BkHashes
not_yet_in(const BkOpenPart *part, const uint64 *hashes, Size count)
{
	bool *found = palloc_extended(count, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	BkHashes fresh = {palloc_extended(count * sizeof(uint64), MCXT_ALLOC_HUGE), 0};
	ListCell *item;

	foreach (item, part->rows)
		bk_probe_row(&part->writer->table->shape, part->level, lfirst(item), hashes, count, found);
	for (Size i = 0; i < count; i++)
		if (!found[i])
			fresh.items[fresh.count++] = hashes[i];
	return fresh;
}

/* Returns the keys that go to the next level. */
static BkHashes
add_to_part(BkTableWriter *writer, const BkLevel *level, const uint64 *hashes, Size count)
{
	BkOpenPart part = open_part(writer, level, bk_part_of(level, hashes[0]));
	BkHashes fresh = not_yet_in(&part, hashes, count);

	if (part.overflows || fresh.count == 0)
		return fresh;
	if (is_worth_rewriting(writer, &part, fresh))
		return (level->number == 0 ? bk_rewrite_bits : bk_rewrite_prints)(
			&part, with_loose_rows(writer, &part, fresh));
	for (Size i = 0; i < fresh.count; i++)
		if (!has_loose_row(writer, fresh.items[i]))
			bk_writer_add_loose(writer, &fresh.items[i], 1);
	return (BkHashes){0};
}

static void
add_to_level(BkTableWriter *writer, const BkLevel *level, const uint64 *hashes, Size count)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit filter part", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	BkLevel next;

	for (Size done = 0, run; done < count; done += run)
	{
		CHECK_FOR_INTERRUPTS();
		run = bk_part_run(level, hashes + done, count - done);

		BkHashes rest = add_to_part(writer, level, hashes + done, run);

		if (rest.count > 0 && bk_next_level(&writer->table->shape, level, &next))
			add_to_level(writer, &next, rest.items, rest.count);
		else
			bk_writer_add_loose(writer, rest.items, rest.count);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

void
bk_writer_add_hashes(BkTableWriter *writer, const uint64 *hashes, Size count)
{
	BkLevel level = bk_first_level(&writer->table->shape);

	add_to_level(writer, &level, hashes, count);
}

void
bk_writer_add_bits(BkTableWriter *writer, int32 number, const uint8 *bits)
{
	static const uint8 zeros[BK_PART_BYTES];
	BkLevel level = bk_first_level(&writer->table->shape);

	CHECK_FOR_INTERRUPTS();
	if (memcmp(bits, zeros, BK_PART_BYTES) == 0)
		return;

	BkOpenPart part = open_part(writer, &level, number);

	bk_unite_bits(&part, bits);
	list_free_deep(part.rows);
}
