/* Rewriting a part, and deciding when it is full. */
#include "prelude.h"

#include "miscadmin.h"

#include "bloom/census.h"
#include "common/sort.h"
#include "filter_table/parts/part.h"
#include "filter_table/parts/prints.h"

#include <math.h>

/* Bits take keys until they err this much more often than the filter should. The levels add 8% at
 * most. */
#define FULL_RATE 1.1

/* Two rows of bits are united only if they hold at most this many times the keys of a full one. */
#define MOST_UNITED_LOAD 1.25

#define KEYS_PER_STEP 4

static const BkBloomShape *
shape_of(const BkOpenPart *part)
{
	return &part->writer->table->shape;
}

static BkBloomCensus
census_of(const BkOpenPart *part, const uint8 *bits)
{
	BkBloomCensus census = {.shape = *shape_of(part)};

	census.shape.blocks = bk_blocks_in_part(shape_of(part), part->number);
	bk_bloom_count(&census, bits, census.shape.blocks);
	return census;
}

static bool
is_last_level(const BkOpenPart *part)
{
	return !bk_next_level(shape_of(part), part->level, &(BkLevel){0});
}

/* The first row that is taken is locked, so that it can be updated in place. */
static bool
take_row(BkOpenPart *part, BkPartRow *row, bool *has_row)
{
	if (*has_row)
		return bk_rows_delete(part->writer, &row->place);
	return *has_row = bk_rows_lock(part->writer, &row->place);
}

/* Adds the bits of as many rows as it can take. Returns whether it left any. */
static bool
take_bits(BkOpenPart *part, uint8 *bits, bool is_empty, bool *has_row)
{
	const BkBloomShape *shape = shape_of(part);
	double fullest = 1 - pow(1 - pow(shape->error, 1.0 / shape->hashes), MOST_UNITED_LOAD);
	uint8 united[BK_PART_BYTES];
	bool has_left = false;
	ListCell *item;

	foreach (item, part->rows)
	{
		BkPartRow *row = lfirst(item);

		if (row->contents.kind != BK_ROW_BITS)
			continue;
		bk_bloom_merge(BK_BLOOM_UNITE, united, bits, row->contents.data, BK_PART_BYTES);

		BkBloomCensus census = census_of(part, united);

		if (((is_empty && !*has_row) || bk_bloom_fill(&census) <= fullest) &&
			take_row(part, row, has_row))
			memcpy(bits, united, BK_PART_BYTES);
		else
			has_left = true;
	}
	return has_left;
}

void
bk_unite_bits(BkOpenPart *part, const uint8 *bits)
{
	uint8 united[BK_PART_BYTES];
	bool has_row = false;
	ListCell *item;

	foreach (item, part->rows)
	{
		const BkRow *row = &((BkPartRow *) lfirst(item))->contents;

		if (row->kind != BK_ROW_BITS)
			continue;
		bk_bloom_merge(BK_BLOOM_UNITE, united, bits, row->data, BK_PART_BYTES);
		if (memcmp(united, row->data, BK_PART_BYTES) == 0)
			return;
	}
	(void) take_bits(part, memcpy(united, bits, BK_PART_BYTES), false, &has_row);
	bk_rows_store(part->writer, has_row, part->number, united, BK_PART_BYTES);
}

static bool
try_adding(const BkOpenPart *part, uint8 *bits, const uint64 *hashes, Size count)
{
	uint8 trial[BK_PART_BYTES];

	bk_part_add(shape_of(part), memcpy(trial, bits, BK_PART_BYTES), hashes, count);

	BkBloomCensus census = census_of(part, trial);

	if (bk_bloom_present_error(&census) > FULL_RATE * shape_of(part)->error && !is_last_level(part))
		return false;
	memcpy(bits, trial, BK_PART_BYTES);
	return true;
}

/* Returns the keys that do not fit. Each step takes keys from all over the part, so its blocks fill
 * evenly. */
static BkHashes
fill_bits(const BkOpenPart *part, uint8 *bits, BkHashes keys)
{
	Size stride = Max((keys.count + KEYS_PER_STEP - 1) / KEYS_PER_STEP, 1), steps = 0, left = 0;

	if (try_adding(part, bits, keys.items, keys.count))
		return (BkHashes){keys.items, 0};
	for (; steps < stride; steps++)
	{
		uint64 step[KEYS_PER_STEP];
		Size count = 0;

		for (Size i = steps; i < keys.count; i += stride)
			step[count++] = keys.items[i];
		if (!try_adding(part, bits, step, count))
			break;
	}
	for (Size i = 0; i < keys.count; i++)
		if (i % stride >= steps)
			keys.items[left++] = keys.items[i];
	return (BkHashes){keys.items, left};
}

static BkHashes
with_listed_hashes(BkOpenPart *part, BkHashes keys)
{
	ListCell *item;

	keys.items = repalloc_huge(keys.items, (keys.count + part->count) * sizeof(uint64));
	foreach (item, part->rows)
	{
		BkPartRow *row = lfirst(item);

		if (row->contents.kind != BK_ROW_HASHES || !bk_rows_delete(part->writer, &row->place))
			continue;
		for (int i = 0; i < row->contents.count; i++)
			if (bk_part_of(part->level, keys.items[keys.count] =
											bk_load64(row->contents.data + i * sizeof(uint64))) ==
				part->number)
				keys.count++;
	}
	keys.count = bk_sort_unique_uint64(keys.items, keys.count);
	return keys;
}

/*
 * Parts fill unevenly, so some are full before the filter is. Their spare keys are listed, which
 * keeps such a filter fit for export. So are the keys of a writer that finds another at work on the
 * bits.
 */
BkHashes
bk_rewrite_bits(BkOpenPart *part, BkHashes keys)
{
	const BkBloomShape *shape = shape_of(part);
	uint8 bits[BK_PART_BYTES] = {0}, before[BK_PART_BYTES];
	bool has_row = false;
	bool has_left_rows = take_bits(part, bits, true, &has_row);
	Size most_listed = BK_MOST_LISTED;

	if (!has_row && (has_left_rows || part->has_rival) && !is_last_level(part))
		most_listed += (uint64) shape->capacity * BK_PART_BLOCKS / shape->blocks;
	else
	{
		memcpy(before, bits, BK_PART_BYTES);
		keys = fill_bits(part, bits, with_listed_hashes(part, keys));
		if (memcmp(before, bits, BK_PART_BYTES) != 0 ||
			list_length(part->rows) > 1 + (part->count > 0))
			bk_rows_store(part->writer, has_row, part->number, bits, BK_PART_BYTES);
	}
	if (keys.count > most_listed)
	{
		bk_rows_store(part->writer, false, part->number, &(uint8){1}, 1);
		return keys;
	}
	for (Size done = 0; done < keys.count; done += BK_MOST_LISTED)
		bk_rows_store(part->writer, false, part->number, keys.items + done,
					  Min(keys.count - done, BK_MOST_LISTED) * sizeof(uint64));
	return (BkHashes){keys.items, 0};
}

BkHashes
bk_rewrite_prints(BkOpenPart *part, BkHashes keys)
{
	const BkLevel *level = part->level;
	Size taken = is_last_level(part)
					 ? keys.count
					 : Min(keys.count, (Size) Max(level->most_prints - part->count, 0));
	uint64 *prints = palloc_extended((part->count + taken) * sizeof(uint64), MCXT_ALLOC_HUGE);
	Size count = 0, done = 0;
	bool has_row = false;
	ListCell *item;

	for (; count < taken; count++)
		prints[count] = bk_print_of(level, keys.items[count]);
	foreach (item, part->rows)
	{
		BkPartRow *row = lfirst(item);

		if (count + row->contents.count <= (Size) level->most_prints &&
			take_row(part, row, &has_row))
			count += bk_prints_read(row->contents.data, level->print_bits, prints + count);
	}
	count = bk_sort_unique_uint64(prints, count);
	do
	{
		int length = (int) Min(count - done, (Size) level->most_prints);
		Size size;
		uint8 *data =
			bk_prints_write(prints + done, length, level->print_bits, taken < keys.count, &size);

		bk_rows_store(part->writer, has_row && done == 0, part->number, data, size);
		done += length;
	} while (done < count);
	return (BkHashes){keys.items + taken, keys.count - taken};
}
