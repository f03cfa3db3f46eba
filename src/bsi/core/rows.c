/* Between rows of (id, value) and indexes. */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "bsi/core/rows.h"
#include "bsi/core/writer.h"

/* A block with no more rows than this is sorted. A larger one finds its positions by counting. */
#define FEW_ROWS 24

#define MAX_DIGIT_BITS 11

/* By position, for the block in hand. The high halves are used only when a sum may pass bigint. */
static int64 low_halves[BK_CHUNK_SPAN];
static int64 high_halves[BK_CHUNK_SPAN];

static inline uint64
key_of(const BkBsiRow *row)
{
	return row->member >> 16;
}

static inline int
bit_length(uint64 number)
{
	return number == 0 ? 0 : pg_leftmost_one_pos64(number) + 1;
}

/* The bits that a number has below its sign. ORed together, they bound many numbers. */
static inline uint64
magnitude(int64 number)
{
	return (uint64) (number ^ number >> 63);
}

/* One pass of a radix sort, on so many bits of the key's distance from `base`. */
static void
deal_rows(const BkBsiRow *from, BkBsiRow *to, uint32 count, uint64 base, int shift, int bits)
{
	uint32 starts[(1 << MAX_DIGIT_BITS) + 1];
	uint32 last_digit = (1 << bits) - 1;

	CHECK_FOR_INTERRUPTS();
	memset(starts, 0, (last_digit + 2) * sizeof(uint32));
	for (uint32 i = 0; i < count; i++)
		starts[((key_of(&from[i]) - base) >> shift & last_digit) + 1]++;
	for (uint32 digit = 1; digit <= last_digit; digit++)
		starts[digit] += starts[digit - 1];
	for (uint32 i = 0; i < count; i++)
		to[starts[(key_of(&from[i]) - base) >> shift & last_digit]++] = from[i];
}

/* Orders the rows by key, either in place or in a new array. */
static BkBsiRow *
group_by_key(BkBsiRow *rows, uint32 count)
{
	uint64 least = PG_UINT64_MAX;
	uint64 greatest = 0;
	bool is_ordered = true;

	for (uint32 i = 0; i < count; i++)
	{
		is_ordered &= key_of(&rows[i]) >= greatest;
		least = Min(least, key_of(&rows[i]));
		greatest = Max(greatest, key_of(&rows[i]));
	}
	if (is_ordered)
		return rows;

	int key_bits = bit_length(greatest - least);
	int widest = Min(bit_length(count) + 2, MAX_DIGIT_BITS);
	int passes = Max((key_bits + widest - 1) / widest, 1);
	int digit_bits = (key_bits + passes - 1) / passes;
	BkBsiRow *arrays[] = {rows,
						  MemoryContextAllocHuge(CurrentMemoryContext, count * sizeof(*rows))};

	for (int pass = 0; pass < passes; pass++)
		deal_rows(arrays[pass % 2], arrays[1 - pass % 2], count, least, pass * digit_bits,
				  digit_bits);
	if (passes % 2 == 0)
		pfree(arrays[1]);
	return arrays[passes % 2];
}

/* The next two list a block's distinct ids, and replace each row's id with its position. */

static BkChunk
place_by_sorting(BkBsiRow *rows, uint32 count, uint16 *lows)
{
	uint64 key = key_of(rows);
	int distinct = 0;

	for (uint32 sorted = 1; sorted < count; sorted++)
	{
		BkBsiRow row = rows[sorted];
		uint32 at = sorted;

		for (; at > 0 && rows[at - 1].member > row.member; at--)
			rows[at] = rows[at - 1];
		rows[at] = row;
	}
	for (uint32 i = 0; i < count; i++)
	{
		if (distinct == 0 || lows[distinct - 1] != (uint16) rows[i].member)
			lows[distinct++] = (uint16) rows[i].member;
		rows[i].member = distinct - 1;
	}
	return bk_array_chunk(key, lows, distinct);
}

static BkChunk
place_by_counting(BkBsiRow *rows, uint32 count, uint16 *lows, uint64_t *words)
{
	uint64 used_words[BK_BITSET_WORDS / 64] = {0};
	uint16 before[BK_BITSET_WORDS]; /* set only for the words that are used */
	uint64 key = key_of(rows);
	int distinct = 0;

	memset(words, 0, BK_BITSET_BYTES);
	for (uint32 i = 0; i < count; i++)
	{
		Size word = (uint16) rows[i].member / 64;

		words[word] |= UINT64CONST(1) << rows[i].member % 64;
		used_words[word / 64] |= UINT64CONST(1) << word % 64;
	}
	for (Size i = 0; i < lengthof(used_words); i++)
		for (uint64 left = used_words[i]; left != 0; left &= left - 1)
		{
			Size word = 64 * i + pg_rightmost_one_pos64(left);

			before[word] = (uint16) distinct;
			distinct += pg_popcount64(words[word]);
		}
	for (uint32 i = 0; i < count; i++)
	{
		uint16 low = (uint16) rows[i].member;

		rows[i].member =
			before[low / 64] + pg_popcount64(words[low / 64] & ((UINT64CONST(1) << low % 64) - 1));
		if (distinct <= BK_ARRAY_MAX)
			lows[rows[i].member] = low;
	}
	return distinct <= BK_ARRAY_MAX ? bk_array_chunk(key, lows, distinct)
									: bk_bitset_chunk(key, words, distinct);
}

static bool
sums_fit_bigint(const BkBsiRow *rows, uint32 count)
{
	uint64 bound = 0;

	for (uint32 i = 0; i < count; i++)
		bound |= magnitude(rows[i].value);
	return bit_length(bound) + bit_length(count - 1) < 64;
}

static void
slice_wide_sums(BkBsiSlices *slices, const BkBsiRow *rows, uint32 count, uint32 positions)
{
	memset(low_halves, 0, positions * sizeof(int64));
	memset(high_halves, 0, positions * sizeof(int64));
	for (uint32 i = 0; i < count; i++)
	{
		uint64 low = (uint64) low_halves[rows[i].member] + (uint64) rows[i].value;

		low_halves[rows[i].member] = (int64) low;
		high_halves[rows[i].member] += (low < (uint64) rows[i].value) - (rows[i].value < 0);
	}
	bk_bsi_slices_begin(slices, BK_AREA_RESULT, positions, 64 + bit_length(count));
	bk_bsi_slice_numbers(slices, 0, low_halves);
	bk_bsi_slice_numbers(slices, 64, high_halves);
}

static void
slice_values(BkBsiSlices *slices, BkBsiOp op, const BkBsiRow *rows, uint32 count, uint32 positions)
{
	int64 *values = low_halves;
	int64 neutral = op == BK_BSI_PLUS ? 0 : op == BK_BSI_LEAST ? PG_INT64_MAX : PG_INT64_MIN;
	uint64 bound = 0;

	for (uint32 i = 0; i < positions; i++)
		values[i] = neutral;
	if (op == BK_BSI_PLUS)
		for (uint32 i = 0; i < count; i++)
			values[rows[i].member] += rows[i].value;
	else if (op == BK_BSI_LEAST)
		for (uint32 i = 0; i < count; i++)
			values[rows[i].member] = Min(values[rows[i].member], rows[i].value);
	else
		for (uint32 i = 0; i < count; i++)
			values[rows[i].member] = Max(values[rows[i].member], rows[i].value);
	for (uint32 i = 0; i < positions; i++)
		bound |= magnitude(values[i]);
	bk_bsi_slices_begin(slices, BK_AREA_RESULT, positions, bit_length(bound) + 1);
	bk_bsi_slice_numbers(slices, 0, values);
}

static void
write_rows(BkBsiWriter *writer, BkBsiOp op, BkBsiRow *rows, uint32 count)
{
	uint16 lows[BK_ARRAY_MAX];
	BkBitString room;
	BkChunk ids = count <= FEW_ROWS ? place_by_sorting(rows, count, lows)
									: place_by_counting(rows, count, lows, room.words);
	BkBsiSlices slices;

	if (op == BK_BSI_PLUS && !sums_fit_bigint(rows, count))
		slice_wide_sums(&slices, rows, count, ids.count);
	else
		slice_values(&slices, op, rows, count, ids.count);
	bk_bsi_write_block(writer, &ids, &slices);
}

BkBsi
bk_bsi_from_rows(BkBsiOp op, BkBsiRow *rows, uint32 count, BkWidth width)
{
	BkBsiRow *grouped = group_by_key(rows, count);
	BkBsiWriter writer;

	Assert(op == BK_BSI_PLUS || op == BK_BSI_LEAST || op == BK_BSI_GREATEST);
	bk_bsi_writer_begin(&writer, width, 2 * (Size) count);
	for (uint32 first = 0, end = 0; first < count; first = end)
	{
		while (end < count && key_of(&grouped[end]) == key_of(&grouped[first]))
			end++;
		write_rows(&writer, op, grouped + first, end - first);
	}
	if (grouped != rows)
		pfree(grouped);
	return bk_bsi_writer_end(&writer);
}

uint32
bk_bsi_block_rows(const BkBsi *bsi, uint32 index, BkBsiRow *rows)
{
	static uint16 lows[BK_CHUNK_SPAN];
	BkBsiBlock block = bk_bsi_block(bsi, index);
	BkBsiSlices slices;

	if (block.ids.count == 1)
		low_halves[0] = bk_bsi_value_at(&block, 0);
	else
	{
		bk_bsi_unpack(&slices, BK_AREA_LEFT, &block);
		bk_bsi_gather_numbers(&slices, low_halves);
	}
	bk_chunk_to_array(&block.ids, lows);
	for (uint32 i = 0; i < block.ids.count; i++)
		rows[i] = (BkBsiRow){bk_chunk_member(&block.ids, lows[i]), low_halves[i]};
	return block.ids.count;
}
