/*
 * Fingerprint i is split in two. Its low bits are stored as they are. Its high bits, h, are stored
 * by setting bit h + i of a second array, so that the zeros before that bit count h.
 */
#include "prelude.h"

#include "port/pg_bitutils.h"

#include "filter_table/parts/prints.h"

/* One byte says whether the part overflows, and two give the count. */
#define HEADER_BYTES 3
#define PADDING_BYTES 7

typedef struct Code
{
	int count;
	int low_bits;
	int unary_bits; /* the length of the second array, which comes first */
} Code;

static Code
code_for(int count, int width)
{
	int high_bits = Min(count > 1 ? (int) pg_ceil_log2_32(count) : 0, width);

	return (Code){count, width - high_bits, count + (1 << high_bits)};
}

static Code
code_of(const uint8 *data, int width)
{
	return code_for(data[1] | data[2] << 8, width);
}

static Size
size_of(Code code)
{
	return HEADER_BYTES + (code.unary_bits + (Size) code.count * code.low_bits + 7) / 8 +
		   PADDING_BYTES;
}

static inline uint64
get_bits(const uint8 *data, int at, int length)
{
	return bk_load64(data + HEADER_BYTES + at / 8) >> at % 8 & ((UINT64CONST(1) << length) - 1);
}

static void
set_bits(uint8 *data, int at, uint64 bits)
{
	uint64 word = bk_load64(data + HEADER_BYTES + at / 8) | bits << at % 8;

	memcpy(data + HEADER_BYTES + at / 8, &word, sizeof(word));
}

static inline uint64
low_part(const uint8 *data, Code code, int place)
{
	return code.low_bits == 0
			   ? 0
			   : get_bits(data, code.unary_bits + place * code.low_bits, code.low_bits);
}

uint8 *
bk_prints_write(const uint64 *prints, int count, int width, bool overflows, Size *size)
{
	Code code = code_for(count, width);
	uint8 *data = palloc0((*size = size_of(code)) + 1);

	data[0] = overflows;
	data[1] = (uint8) count;
	data[2] = (uint8) (count >> 8);
	for (int i = 0; i < count; i++)
	{
		set_bits(data, (int) (prints[i] >> code.low_bits) + i, 1);
		set_bits(data, code.unary_bits + i * code.low_bits,
				 prints[i] & ((UINT64CONST(1) << code.low_bits) - 1));
	}
	return data;
}

bool
bk_prints_check(const uint8 *data, Size size, int width, int *count, bool *overflows)
{
	if (size < HEADER_BYTES || data[0] > 1 || size != size_of(code_of(data, width)))
		return false;
	*count = code_of(data, width).count;
	*overflows = data[0];
	return true;
}

bool
bk_prints_have(const uint8 *data, int width, uint64 print)
{
	Code code = code_of(data, width);
	uint64 low = print & ((UINT64CONST(1) << code.low_bits) - 1);
	int high = (int) (print >> code.low_bits), at = 0, zeros = 0;

	for (; at + BK_MOST_PRINT_BITS <= code.unary_bits; at += BK_MOST_PRINT_BITS)
	{
		int more = BK_MOST_PRINT_BITS - pg_popcount64(get_bits(data, at, BK_MOST_PRINT_BITS));

		if (zeros + more >= high)
			break;
		zeros += more;
	}
	for (; at < code.unary_bits && zeros <= high && at - zeros < code.count; at++)
	{
		bool is_set = get_bits(data, at, 1);

		if (is_set && zeros == high && low_part(data, code, at - zeros) == low)
			return true;
		zeros += !is_set;
	}
	return false;
}

int
bk_prints_read(const uint8 *data, int width, uint64 *prints)
{
	Code code = code_of(data, width);
	int count = 0;

	for (int at = 0; at < code.unary_bits; at += BK_MOST_PRINT_BITS)
		for (uint64 word = get_bits(data, at, Min(BK_MOST_PRINT_BITS, code.unary_bits - at));
			 word != 0 && count < code.count; word &= word - 1, count++)
			prints[count] = ((uint64) (at + pg_rightmost_one_pos64(word) - count) << code.low_bits |
							 low_part(data, code, count)) &
							((UINT64CONST(1) << width) - 1);
	return count;
}
