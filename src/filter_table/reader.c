/* Probing and scanning a filter table. */
#include "prelude.h"

#include "miscadmin.h"

#include "filter_table/header.h"
#include "filter_table/reader.h"
#include "filter_table/records.h"

#include <math.h>

#define SAMPLED_PARTS 64

void
bk_reader_begin(BkTableReader *reader, BkFilterTable *table, Snapshot snapshot)
{
	*reader = (BkTableReader){table, .snapshot = snapshot};
	bk_cursor_open(&reader->cursor, table, snapshot);
	bk_cursor_seek(&reader->cursor, BK_TROUBLE_PART, BK_HEADER_PART);
	if (bk_cursor_next(&reader->cursor, BK_TROUBLE_PART))
		reader->doubt = bk_record_in_row(reader->cursor.row)->detail;
	if (reader->doubt != NULL && *reader->doubt == '\0')
		reader->doubt = BK_NOT_FILLED;

	const char *fault = bk_header_read(&reader->cursor, &reader->header_author);

	reader->has_shape = fault == NULL;
	if (fault != NULL)
		reader->doubt = fault;
}

void
bk_reader_end(BkTableReader *reader)
{
	bk_cursor_close(&reader->cursor);
}

static void
note_damage(BkTableReader *reader, TupleTableSlot *row)
{
	Size size;

	(void) bk_row_data(row, &size);
	if (reader->doubt == NULL)
		reader->doubt = psprintf("A row is damaged: it has %zu bytes of data.", size);
}

static bool
next_row(BkTableReader *reader, const BkLevel *level, int32 last_part, BkRow *row)
{
	Size size;

	if (!bk_cursor_next(&reader->cursor, last_part))
		return false;

	const uint8 *data = bk_row_data(reader->cursor.row, &size);

	*row = bk_parse_row(level, data, size);
	if (row->kind == BK_ROW_DAMAGED)
		note_damage(reader, reader->cursor.row);
	return true;
}

static bool
next_loose_hash(BkTableReader *reader, BkRowCursor *cursor, int32 last_bucket, uint64 *hash)
{
	while (bk_cursor_next(cursor, last_bucket))
	{
		if (bk_row_hash(cursor->row, hash))
			return true;
		note_damage(reader, cursor->row);
	}
	return false;
}

/*
 * A key is whole in one row, so the rows of a part can be probed one by one. Returns whether any
 * key is left for the next level. `is_settled` says which are not.
 */
static bool
probe_level(BkTableReader *reader, const BkLevel *level, const uint64 *hashes, Size count,
			uint64 highest, bool *found, bool *is_settled)
{
	bool goes_on = false;
	BkRow row;

	for (Size first = 0, end; first < count; first = end)
	{
		int32 part = bk_part_of(level, hashes[first]);
		bool overflows = false;

		CHECK_FOR_INTERRUPTS();
		end = first + bk_part_run(level, hashes + first, count - first);
		if (memchr(is_settled + first, false, end - first) == NULL)
			continue;
		bk_cursor_seek(&reader->cursor, part, bk_part_of(level, highest));
		while (next_row(reader, level, part, &row))
		{
			bk_probe_row(&reader->table->shape, level, &row, hashes + first, end - first,
						 found + first);
			overflows |= row.overflows;
		}
		for (Size i = first; i < end; i++)
			goes_on |= !(is_settled[i] = found[i] || !overflows);
	}
	return goes_on;
}

static void
probe_loose_rows(BkTableReader *reader, const uint64 *hashes, Size count, uint64 highest,
				 bool *found)
{
	uint64 loose;

	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (i > 0 && hashes[i] == hashes[i - 1])
			found[i] = found[i - 1];
		else if (!found[i])
		{
			bk_cursor_seek(&reader->cursor, bk_bucket_of(hashes[i]), bk_bucket_of(highest));
			while (!found[i] &&
				   next_loose_hash(reader, &reader->cursor, bk_bucket_of(hashes[i]), &loose))
				found[i] = loose == hashes[i];
		}
	}
}

void
bk_reader_probe(BkTableReader *reader, const uint64 *hashes, Size count, bool *found)
{
	bool *is_settled = memcpy(palloc(count), found, count);
	BkLevel level = bk_first_level(&reader->table->shape), next;
	uint64 highest = 0;

	for (Size i = 0; i < count; i++)
		highest = Max(highest, hashes[i]);
	while (probe_level(reader, &level, hashes, count, highest, found, is_settled) &&
		   bk_next_level(&reader->table->shape, &level, &next))
		level = next;
	probe_loose_rows(reader, hashes, count, highest, found);
	pfree(is_settled);
}

/* One part of level 0, while it is counted. */
typedef struct PartCount
{
	BkTableCensus census;
	const BkLevel *level;
	int32 part;
	uint8 bits[BK_PART_BYTES];
} PartCount;

static void
add_key(PartCount *counted, uint64 hash)
{
	if (bk_part_of(counted->level, hash) != counted->part)
		return;
	bk_part_add(&counted->census.all.shape, counted->bits, &hash, 1);
	counted->census.other_keys++;
}

static void
count_rows(BkTableReader *reader, PartCount *counted)
{
	uint8 stored[BK_PART_BYTES] = {0};
	BkRow row;

	memset(counted->bits, 0, BK_PART_BYTES);
	while (next_row(reader, counted->level, counted->part, &row))
	{
		counted->census.has_grown |= row.overflows;
		if (row.kind == BK_ROW_BITS)
			bk_bloom_merge(BK_BLOOM_UNITE, stored, stored, row.data, BK_PART_BYTES);
		for (int i = 0; i < row.count; i++)
			add_key(counted, bk_load64(row.data + i * sizeof(uint64)));
	}
	bk_bloom_count(&counted->census.stored, stored,
				   bk_blocks_in_part(&reader->table->shape, counted->part));
	bk_bloom_merge(BK_BLOOM_UNITE, counted->bits, counted->bits, stored, BK_PART_BYTES);
}

/* The first part that the loose rows after the cursor could belong to. */
static int32
next_loose_part(const BkLevel *level, BkRowCursor *loose)
{
	int32 bucket = bk_cursor_peek(loose);

	return bucket == BK_NO_PART ? bucket : bk_first_part_of_bucket(level, bucket);
}

/* Returns the next part that may have any. */
static int32
count_loose_rows(BkTableReader *reader, BkRowCursor *loose, PartCount *counted)
{
	int32 next = BK_NO_PART;
	uint64 hash;

	bk_cursor_seek(loose, bk_first_bucket_of_part(counted->level, counted->part), BK_LAST_BUCKET);
	while (next_loose_hash(reader, loose,
						   bk_first_bucket_of_part(counted->level, counted->part + 1), &hash))
	{
		add_key(counted, hash);
		if (bk_part_of(counted->level, hash) > counted->part)
			next = Min(next, bk_part_of(counted->level, hash));
	}
	return Min(next, next_loose_part(counted->level, loose));
}

/* It goes from one part that has keys to the next, since a large filter may be nearly empty. */
static BkTableCensus
count_first_level(BkTableReader *reader, int32 last_part, const uint64 *more, Size more_count,
				  uint8 *cells)
{
	const BkBloomShape *shape = &reader->table->shape;
	BkLevel level = bk_first_level(shape);
	PartCount counted = {{.all.shape = *shape, .stored.shape = *shape}, .level = &level};
	BkRowCursor loose;

	bk_cursor_seek(&reader->cursor, 0, last_part);
	bk_cursor_open(&loose, reader->table, reader->snapshot);
	bk_cursor_seek(&loose, BK_FIRST_BUCKET, BK_LAST_BUCKET);
	for (int32 loose_part = next_loose_part(&level, &loose);;)
	{
		int32 more_part = more_count > 0 ? bk_part_of(&level, *more) : BK_NO_PART;

		CHECK_FOR_INTERRUPTS();
		if ((counted.part = Min(bk_cursor_peek(&reader->cursor), Min(loose_part, more_part))) >
			last_part)
			break;
		count_rows(reader, &counted);
		if (counted.part == loose_part)
			loose_part = count_loose_rows(reader, &loose, &counted);
		for (; more_count > 0 && bk_part_of(&level, *more) == counted.part; more_count--)
			add_key(&counted, *more++);
		bk_bloom_count(&counted.census.all, counted.bits, bk_blocks_in_part(shape, counted.part));
		if (cells != NULL)
			memcpy(cells + counted.part * BK_PART_BYTES, counted.bits,
				   bk_blocks_in_part(shape, counted.part) * BK_BLOOM_BLOCK_BYTES);
	}
	bk_cursor_close(&loose);
	return counted.census;
}

BkTableCensus
bk_reader_census(BkTableReader *reader, const uint64 *more, Size more_count, uint8 *cells)
{
	BkLevel level = bk_first_level(&reader->table->shape), next;
	BkTableCensus census = count_first_level(reader, level.last_part, more, more_count, cells);
	BkRow row;

	while (census.has_grown && bk_next_level(&reader->table->shape, &level, &next))
	{
		level = next;
		bk_cursor_seek(&reader->cursor, level.first_part, level.last_part);
		while (next_row(reader, &level, level.last_part, &row))
		{
			census.other_keys += row.count;
			census.print_rate += ldexp(row.count, -level.print_bits) / (double) level.ranges;
		}
	}
	return census;
}

double
bk_reader_room(BkTableReader *reader)
{
	const BkBloomShape *shape = &reader->table->shape;
	int32 last_part = Min(bk_first_level(shape).last_part, SAMPLED_PARTS - 1);
	BkTableCensus sample = count_first_level(reader, last_part, NULL, 0, NULL);

	sample.all.shape.blocks = Min(shape->blocks, (uint64) SAMPLED_PARTS * BK_PART_BLOCKS);
	return sample.has_grown
			   ? 0
			   : (double) shape->capacity - bk_bloom_keys(&sample.all) * (double) shape->blocks /
												(double) sample.all.shape.blocks;
}
