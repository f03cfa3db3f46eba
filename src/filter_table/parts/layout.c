/* The levels of a filter table, and the rows of their parts. */
#include "prelude.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "filter_table/parts/layout.h"
#include "filter_table/parts/prints.h"

/* Level 1 has two parts for each block, and each further level eight times as many. */
#define FIRST_FAN_OUT 2
#define FAN_OUT 8

/* Level 1 errs at most this share of the filter's rate, and each further level half as much. */
#define FIRST_SHARE_OF_ERROR 0.04

/* The bits of fingerprints that a row can have and stay under the TOAST threshold. */
#define ROW_BITS 15600
#define MOST_PRINTS 1024

BkLevel
bk_first_level(const BkBloomShape *shape)
{
	return (BkLevel){.last_part = (int32) ((shape->blocks - 1) / BK_PART_BLOCKS),
					 .ranges = shape->blocks,
					 .ranges_per_part = BK_PART_BLOCKS};
}

bool
bk_next_level(const BkBloomShape *shape, const BkLevel *level, BkLevel *next)
{
	uint64 ranges = level->ranges * (level->number == 0 ? FIRST_FAN_OUT : FAN_OUT);
	int spare_bits = level->number, most = MOST_PRINTS;

	if (level->last_part + ranges >= PG_INT32_MAX - 1)
		return false;
	for (double rate = shape->error * FIRST_SHARE_OF_ERROR;
		 rate < 1 && spare_bits < BK_MOST_PRINT_BITS; rate *= 2)
		spare_bits++;
	while (most * (spare_bits + 2) > ROW_BITS)
		most /= 2;
	*next = (BkLevel){level->number + 1,
					  level->last_part + 1,
					  level->last_part + (int32) ranges,
					  ranges,
					  1,
					  Min(spare_bits + pg_leftmost_one_pos32(most), BK_MOST_PRINT_BITS),
					  most};
	return true;
}

BkRow
bk_parse_row(const BkLevel *level, const uint8 *data, Size size)
{
	BkRow row = {BK_ROW_DAMAGED, data, .size = size};

	if (level->number > 0)
	{
		if (bk_prints_check(data, size, level->print_bits, &row.count, &row.overflows))
			row.kind = BK_ROW_PRINTS;
	}
	else if (size == BK_PART_BYTES)
		row.kind = BK_ROW_BITS;
	else if (size == 1)
		row = (BkRow){BK_ROW_MARK, data, size, .overflows = true};
	else if (size > 0 && size < BK_PART_BYTES && size % sizeof(uint64) == 0)
		row = (BkRow){BK_ROW_HASHES, data, size, .count = (int) (size / sizeof(uint64))};
	return row;
}

static inline bool
row_has(const BkBloomShape *shape, const BkLevel *level, const BkRow *row, uint64 hash)
{
	if (row->kind == BK_ROW_BITS)
		return bk_bloom_block_has(BK_BLOOM_PLAIN,
								  row->data + bk_bloom_block_of(shape, hash) % BK_PART_BLOCKS *
												  BK_BLOOM_BLOCK_BYTES,
								  shape->hashes, hash);
	if (row->kind == BK_ROW_PRINTS)
		return bk_prints_have(row->data, level->print_bits, bk_print_of(level, hash));
	for (int i = 0; i < row->count; i++)
		if (bk_load64(row->data + i * sizeof(uint64)) == hash)
			return true;
	return false;
}

void
bk_probe_row(const BkBloomShape *shape, const BkLevel *level, const BkRow *row,
			 const uint64 *hashes, Size count, bool *found)
{
	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		found[i] = found[i] || row_has(shape, level, row, hashes[i]);
	}
}
