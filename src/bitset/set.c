/* A bitset in memory. */
#include "prelude.h"

#include "bitset/format.h"
#include "bitset/set.h"

#define PREFETCH_DISTANCE 32

void
bk_bitset_reserve(BkBitset *set, int64 position)
{
	bk_bitset_check_storable(position, NULL);

	Size needed = position / 8 + 1;

	if (needed <= set->capacity)
		return;

	/* Spare room is zeroed, and so takes real memory. A quarter is enough to keep growth linear. */
	Size capacity = TYPEALIGN(16, Max(needed, set->capacity + set->capacity / 4));

	capacity = Min(capacity, BK_BITSET_MAX_BYTES);
	set->bytes = set->bytes != NULL ? repalloc(set->bytes, capacity)
									: MemoryContextAlloc(set->memory, capacity);
	bk_copy_bytes(set->bytes + set->capacity, NULL, capacity - set->capacity);
	set->capacity = capacity;
}

void
bk_bitset_add_many(BkBitset *set, const int64 *positions, int64 count)
{
	uint64 highest = 0; /* unsigned, so that a negative position wins, and is refused */

	if (count == 0)
		return;
	for (int64 i = 0; i < count; i++)
		highest = Max(highest, (uint64) positions[i]);
	bk_bitset_add(set, (int64) highest);

	uint8 *bytes = set->bytes;

	for (int64 i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		__builtin_prefetch(bytes + (uint64) positions[Min(i + PREFETCH_DISTANCE, count - 1)] / 8,
						   1);
		bytes[(uint64) positions[i] / 8] |= 1 << (uint64) positions[i] % 8;
	}
}

uint8 *
bk_bitset_allocate(BkBitset *set, Size size)
{
	set->bytes = MemoryContextAlloc(set->memory, size);
	set->size = set->capacity = size;
	return set->bytes;
}

void
bk_bitset_trim(BkBitset *set)
{
	set->size = bk_bits_trim(bk_bitset_bits(set)).size;
}

void
bk_bitset_copy(BkBitset *set, BkBits bits)
{
	bk_copy_bytes(bk_bitset_allocate(set, bits.size), bits.bytes, bits.size);
	bk_bitset_trim(set);
}

void
bk_bitset_assign(BkBitset *set, BkBitOp op, BkBits a, BkBits b)
{
	Size common = Min(a.size, b.size);
	BkBits longer = bk_bit_op_grows(op) && b.size > a.size ? b : a;
	Size size = op == BK_BIT_AND ? common : longer.size;
	uint8 *bytes = bk_bitset_allocate(set, size);

	bk_bits_combine(bytes, op, a.bytes, b.bytes, common);
	if (size > common)
		bk_copy_bytes(bytes + common, longer.bytes + common, size - common);
	bk_bitset_trim(set);
}

void
bk_bitset_update(BkBitset *set, BkBitOp op, BkBits other)
{
	if (op == BK_BIT_AND && other.size < set->size)
		set->size = set->capacity = other.size;
	else if (bk_bit_op_grows(op) && other.size > set->size)
	{
		bk_bitset_reserve(set, bk_bits_end(other) - 1);
		set->size = other.size;
	}
	bk_bits_combine(set->bytes, op, set->bytes, other.bytes, Min(set->size, other.size));
	bk_bitset_trim(set);
}

void
bk_bitset_update_range(BkBitset *set, BkBitOp op, int64 start, int64 end)
{
	if (!bk_bit_op_grows(op))
		end = Min(end, bk_bits_end(bk_bitset_bits(set)));
	if (start >= end)
		return;
	bk_bitset_reserve(set, end - 1);
	set->size = Max(set->size, (Size) (end + 7) / 8);
	bk_bits_combine_range(set->bytes, op, start, end);
	bk_bitset_trim(set);
}
