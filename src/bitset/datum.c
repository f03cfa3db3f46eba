/* Bitsets as SQL values. */
#include "prelude.h"

#include "bitset/datum.h"

static BkBits
bits_of(ExpandedObjectHeader *header)
{
	return bk_bitset_bits(bk_bitset_flush((BkExpandedBitset *) header));
}

static Size
get_flat_size(ExpandedObjectHeader *header)
{
	return bk_bitset_flat_size(bits_of(header));
}

static void
flatten_into(ExpandedObjectHeader *header, void *value, pg_attribute_unused() Size size)
{
	bk_bitset_flatten_into(bits_of(header), value);
}

const ExpandedObjectMethods bk_bitset_result_methods = {get_flat_size, flatten_into};
const ExpandedObjectMethods bk_bitset_state_methods = {get_flat_size, flatten_into};

BkBits
bk_bitset_read_start(Datum datum, Size length)
{
	BkBitsetReader reader;

	bk_bitset_open(&reader, datum);
	return bk_bitset_read(&reader, 0, length);
}

int64
bk_bitset_read_count(BkBitsetReader *reader)
{
	if (reader->expanded != NULL)
		return bk_bits_count(bk_bitset_bits(reader->expanded));
	return bk_load32(bk_reader_slice(&reader->flat, BK_BITSET_COUNT_OFFSET, sizeof(uint32)));
}

int64
bk_bitset_read_last(BkBitsetReader *reader)
{
	if (reader->size == 0)
		return BK_NO_POSITION;
	return (int64) (reader->size - 1) * 8 +
		   bk_bits_last(bk_bitset_read(reader, reader->size - 1, 1));
}

BkExpandedBitset *
bk_bitset_result(void)
{
	BkExpandedBitset *result = bk_expanded_create(sizeof(*result), &bk_bitset_result_methods);

	result->set.memory = result->header.eoh_context;
	return result;
}

BkBits
bk_bitset_read_operand(const BkBitset *set, BkBitOp op, Datum operand)
{
	return bk_bitset_read_start(operand, bk_bit_op_grows(op) ? SIZE_MAX : set->size);
}
