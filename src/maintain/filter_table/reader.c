/* Probing and scanning a filter table, with the keys that this transaction has yet to write. */
#include "prelude.h"

#include "utils/snapmgr.h"

#include "maintain/filter_table/header.h"
#include "maintain/filter_table/links.h"
#include "maintain/filter_table/deferred.h"
#include "maintain/filter_table/reader.h"

void
bk_table_reader_open(BkTableReader *reader, Oid id)
{
	bk_filter_table_open(&reader->table, id, AccessShareLock, ACL_SELECT);
	bk_cursor_open(&reader->cursor, &reader->table, &reader->table.snapshot);
	bk_header_read(&reader->cursor);
}

void
bk_table_reader_close(BkTableReader *reader)
{
	bk_cursor_close(&reader->cursor);
	bk_filter_table_close(&reader->table);
}

static void
report_damaged_row(const BkRowCursor *cursor)
{
	Size size;

	(void) bk_row_data(cursor->row, &size);
	bk_filter_table_report_damage(cursor->table, psprintf("A row has %zu bytes of data.", size));
}

/* The bits of the part's next row, or NULL after its last. They may be put in `scratch`. */
static const uint8 *
next_bits(BkRowCursor *cursor, int32 part, uint8 *scratch)
{
	if (!bk_cursor_next(cursor, part))
		return NULL;

	const uint8 *bits = bk_row_bits(cursor->row, &cursor->table->shape, part, scratch);

	if (bits == NULL)
		report_damaged_row(cursor);
	return bits;
}

static bool
next_loose_hash(BkRowCursor *cursor, int32 last_bucket, uint64 *hash)
{
	if (!bk_cursor_next(cursor, last_bucket))
		return false;
	if (!bk_row_hash(cursor->row, hash))
		report_damaged_row(cursor);
	return true;
}

/* All of a key's bits were set in one row, so the rows of a part can be probed one by one. */
static void
probe_bits(BkRowCursor *cursor, const uint64 *hashes, Size count, uint64 highest, bool *found)
{
	const BkBloomShape *shape = &cursor->table->shape;
	uint8 scratch[BK_PART_BYTES];
	const uint8 *bits;

	for (Size first = 0, end; first < count; first = end)
	{
		int32 part = bk_part_of(shape, hashes[first]);

		end = first + bk_part_run(shape, hashes + first, count - first);
		bk_cursor_seek(cursor, part, bk_part_of(shape, highest));
		while ((bits = next_bits(cursor, part, scratch)) != NULL)
			for (Size i = first; i < end; i++)
			{
				CHECK_FOR_INTERRUPTS();
				found[i] |= bk_part_has(shape, bits, hashes[i]);
			}
		CHECK_FOR_INTERRUPTS();
	}
}

static void
probe_loose_rows(BkRowCursor *cursor, const uint64 *hashes, Size count, uint64 highest, bool *found)
{
	uint64 loose;

	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (i > 0 && hashes[i] == hashes[i - 1])
			found[i] = found[i - 1];
		else if (!found[i])
		{
			bk_cursor_seek(cursor, bk_bucket_of(hashes[i]), bk_bucket_of(highest));
			while (!found[i] && next_loose_hash(cursor, bk_bucket_of(hashes[i]), &loose))
				found[i] = loose == hashes[i];
		}
	}
}

static void
probe_rows(BkRowCursor *cursor, const uint64 *hashes, Size count, bool *found)
{
	uint64 highest = 0;

	for (Size i = 0; i < count; i++)
		highest = Max(highest, hashes[i]);
	probe_bits(cursor, hashes, count, highest, found);
	probe_loose_rows(cursor, hashes, count, highest, found);
}

/* A catalog snapshot is the one kind that can be taken anew during a parallel query. */
static void
probe_latest_rows(BkFilterTable *table, const uint64 *hashes, Size count, bool *found)
{
	Snapshot latest = RegisterSnapshot(GetCatalogSnapshot(RelationGetRelid(table->relation)));
	BkRowCursor cursor;

	bk_cursor_open(&cursor, table, latest);
	bk_header_read(&cursor);
	probe_rows(&cursor, hashes, count, found);
	bk_cursor_close(&cursor);
	UnregisterSnapshot(latest);
}

void
bk_filter_table_probe(Oid id, BkKeyType key_type, const uint64 *hashes, Size count, bool *found)
{
	BkTableReader reader;

	bk_table_reader_open(&reader, id);

	TransactionId newest_partition = bk_check_links(id);

	bk_bloom_check_key(reader.table.shape.key_type, key_type, BK_BLOOM_PROBE);
	memset(found, 0, count * sizeof(bool));
	bk_deferred_probe(id, hashes, count, found);
	probe_rows(&reader.cursor, hashes, count, found);

	/* A snapshot sees the rows of a partition that was attached later, but not their keys. */
	if (TransactionIdIsValid(newest_partition) &&
		TransactionIdFollowsOrEquals(newest_partition, reader.table.snapshot.xmin))
		probe_latest_rows(&reader.table, hashes, count, found);
	bk_table_reader_close(&reader);
}

static void
read_bits(BkRowCursor *cursor, int32 part, uint8 *bits)
{
	uint8 scratch[BK_PART_BYTES];
	const uint8 *more;

	memset(bits, 0, BK_PART_BYTES);
	while ((more = next_bits(cursor, part, scratch)) != NULL)
		bk_bloom_merge(BK_BLOOM_UNITE, bits, bits, more, BK_PART_BYTES);
}

/* The first part that the loose rows after the cursor could belong to. */
static int32
next_loose_part(BkRowCursor *loose)
{
	int32 bucket = bk_cursor_peek(loose);

	return bucket == BK_NO_PART ? bucket : bk_first_part_of_bucket(&loose->table->shape, bucket);
}

/* Sets the bits of a part's loose keys, and returns the next part that may have any. */
static int32
add_loose_keys(BkRowCursor *loose, int32 part, uint8 *bits)
{
	const BkBloomShape *shape = &loose->table->shape;
	int32 next = BK_NO_PART;
	uint64 hash;

	bk_cursor_seek(loose, bk_first_bucket_of_part(shape, part), BK_LAST_BUCKET);
	while (next_loose_hash(loose, bk_first_bucket_of_part(shape, part + 1), &hash))
	{
		if (bk_part_of(shape, hash) == part)
			bk_part_add(shape, bits, &hash, 1);
		else if (bk_part_of(shape, hash) > part)
			next = Min(next, bk_part_of(shape, hash));
	}
	return Min(next, next_loose_part(loose));
}

void
bk_table_reader_visit(BkTableReader *reader, BkPartVisitor visit, void *argument)
{
	const BkBloomShape *shape = &reader->table.shape;
	int32 last_part = bk_part_count(shape) - 1;
	Size deferred_left;
	const uint64 *deferred =
		bk_deferred_list(RelationGetRelid(reader->table.relation), &deferred_left);
	BkRowCursor loose;

	bk_cursor_seek(&reader->cursor, 0, last_part);
	bk_cursor_open(&loose, &reader->table, &reader->table.snapshot);
	bk_cursor_seek(&loose, BK_FIRST_BUCKET, BK_LAST_BUCKET);
	for (int32 loose_part = next_loose_part(&loose);;)
	{
		int32 deferred_part = deferred_left > 0 ? bk_part_of(shape, *deferred) : BK_NO_PART;
		int32 part = Min(bk_cursor_peek(&reader->cursor), Min(loose_part, deferred_part));
		uint64 first_block = (uint64) part * BK_PART_BLOCKS;
		uint8 bits[BK_PART_BYTES];

		CHECK_FOR_INTERRUPTS();
		if (part == BK_NO_PART)
			break;
		read_bits(&reader->cursor, part, bits);
		if (part == loose_part)
			loose_part = add_loose_keys(&loose, part, bits);
		if (part == deferred_part)
		{
			Size run = bk_part_run(shape, deferred, deferred_left);

			bk_part_add(shape, bits, deferred, run);
			deferred += run;
			deferred_left -= run;
		}
		visit(argument, first_block, bits, Min(BK_PART_BLOCKS, shape->blocks - first_block));
	}
	bk_cursor_close(&loose);
}
