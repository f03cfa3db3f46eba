/* All the slices of one block as plain bits, and turning them into numbers and back. */
#include "prelude.h"

#include "bsi/core/slices.h"

/* Pages that are never touched cost nothing, and few values are deep enough to touch many. */
static BkBitString areas[BK_AREA_COUNT][BK_BSI_MAX_DEPTH + 1];

void
bk_bsi_slices_begin(BkBsiSlices *slices, BkBsiArea area, uint32 positions, int depth)
{
	Assert(depth >= 1 && depth <= BK_BSI_MAX_DEPTH + 1 && positions <= BK_CHUNK_SPAN);
	slices->positions = positions;
	slices->lines = bk_lines(positions);
	slices->depth = depth;
	slices->area = (char *) areas[area];
}

void
bk_bsi_unpack(BkBsiSlices *slices, BkBsiArea area, const BkBsiBlock *block)
{
	BkBsiSlice slice = bk_bsi_sign_slice(block);

	bk_bsi_slices_begin(slices, area, block->ids.count, block->depth);
	do
		slices->bits[slice.bit] =
			bk_bsi_slice_bits(block, &slice, bk_bsi_slice_room(slices, slice.bit));
	while (bk_bsi_next_slice(block, &slice));
}

/* Bit j of byte i trades places with bit i of byte j: blocks of 1, 2 and 4 cross the diagonal. */
static inline uint64
transpose(uint64 square)
{
	uint64 moved = (square ^ square >> 7) & UINT64CONST(0x00AA00AA00AA00AA);

	square ^= moved | moved << 7;
	moved = (square ^ square >> 14) & UINT64CONST(0x0000CCCC0000CCCC);
	square ^= moved | moved << 14;
	moved = (square ^ square >> 28) & UINT64CONST(0x00000000F0F0F0F0);
	return square ^ (moved | moved << 28);
}

void
bk_bsi_slice_numbers(BkBsiSlices *slices, int first_bit, const int64 *numbers)
{
	int end = Min(slices->depth, first_bit + 64);
	Size stride = (Size) (slices->lines + 1) * BK_LINE_BYTES;
	Size groups = bk_string_bytes(slices->positions);

	/* One byte of eight numbers becomes one byte of eight slices. */
	for (int bit = first_bit; bit < end; bit += 8)
	{
		const uint8 *in = (const uint8 *) numbers + (bit - first_bit) / 8;
		uint8 *out = (uint8 *) bk_bsi_slice_room(slices, bit);

		for (Size group = 0; group < groups; group++)
		{
			uint64 square = 0;

#pragma GCC unroll 8
			for (Size i = 0; i < 8; i++)
				square |= (uint64) in[(8 * group + i) * sizeof(int64)] << 8 * i;
			square = transpose(square);
#pragma GCC unroll 8
			for (Size i = 0; i < 8; i++)
				out[i * stride + group] = (uint8) (square >> 8 * i);
		}
	}
	for (int bit = first_bit; bit < end; bit++)
		slices->bits[bit] = bk_bsi_slice_room(slices, bit);
}

void
bk_bsi_gather_numbers(const BkBsiSlices *slices, int64 *numbers)
{
	int top = (slices->depth - 1) / 8 * 8;
	Size groups = bk_string_bytes(slices->positions);

	Assert(slices->depth <= BK_BSI_BIGINT_DEPTH);

	/* The highest byte comes first, and brings the sign. */
	for (int bit = top; bit >= 0; bit -= 8)
	{
		const uint8 *in[8];

		for (int i = 0; i < 8; i++)
			in[i] = bk_bsi_slice(slices, bit + i);
		for (Size group = 0; group < groups; group++)
		{
			int64 *out = numbers + 8 * group;
			uint64 square = 0;

#pragma GCC unroll 8
			for (Size i = 0; i < 8; i++)
				square |= (uint64) in[i][group] << 8 * i;
			square = transpose(square);
#pragma GCC unroll 8
			for (Size i = 0; i < 8; i++)
			{
				uint8 byte = (uint8) (square >> 8 * i);

				out[i] = bit == top ? (int8) byte : out[i] * 256 + byte;
			}
		}
	}
}

/* AND or OR, with no work where a side is known to be all zeros or all ones. */
static const void *
join(BkSetOp op, const void *a, const void *b, BkBitString *room, int lines)
{
	const void *neutral = op == BK_AND ? &bk_all_bits : &bk_no_bits;
	const void *decisive = op == BK_AND ? &bk_no_bits : &bk_all_bits;

	if (a == neutral || b == decisive)
		return b;
	if (b == neutral || a == decisive)
		return a;
	bk_kernels.combine(op, a, b, room, lines);
	return room;
}

const void *
bk_bsi_at_least(const BkBsiSlices *slices, int64 bound, bool strictly, BkBitString *room)
{
	int sign_bit = slices->depth - 1;
	const void *sign = slices->bits[sign_bit];
	int64 beyond = bound >> Min(sign_bit, 63);

	if (beyond != 0 && beyond != -1)
		return bound < 0 ? &bk_all_bits : &bk_no_bits;

	/* The answer for the bits so far. A higher bit overrules it where it differs from the bound's.
	 */
	const void *passes = strictly ? &bk_no_bits : &bk_all_bits;

	for (int bit = 0; bit < sign_bit; bit++)
		passes = join(bound >> Min(bit, 63) & 1 ? BK_AND : BK_OR, passes, slices->bits[bit], room,
					  slices->lines);
	if (sign == &bk_no_bits)
		return bound < 0 ? &bk_all_bits : passes;

	/* The sign counts the other way round. */
	if (bound >= 0)
		bk_kernels.combine(BK_ANDNOT, passes, sign, room, slices->lines);
	else
	{
		bk_kernels.combine(BK_ANDNOT, sign, passes, room, slices->lines);
		bk_kernels.combine(BK_XOR, room, &bk_all_bits, room, slices->lines);
	}
	return room;
}
