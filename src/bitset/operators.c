/* Set algebra, counts, comparison and hashing of bitsets. */
#include "prelude.h"

#include "common/hashfn.h"

#include "bitset/datum.h"
#include "common/in_place.h"
#include "common/ordering.h"

typedef struct Operands
{
	BkBitsetReader left, right;
	Size common; /* the bytes that both have */
} Operands;

static inline void
open_operands(Operands *operands, Datum left, Datum right)
{
	bk_bitset_open(&operands->left, left);
	bk_bitset_open(&operands->right, right);
	operands->common = Min(operands->left.size, operands->right.size);
}

#define common_bytes(operands, side) (bk_bitset_read(&(operands).side, 0, (operands).common).bytes)

/* Does all that can fail first, and then lets no cancel interrupt the change. */
static void
update_variable(BkBitset *set, BkBitOp op, Datum operand)
{
	BkBits other = bk_bitset_read_operand(set, op, operand);

	if (bk_bit_op_grows(op) && other.size > 0)
		bk_bitset_reserve(set, bk_bits_end(other) - 1);
	HOLD_INTERRUPTS();
	bk_bitset_update(set, op, other);
	RESUME_INTERRUPTS();
}

static Datum
combine(FunctionCallInfo fcinfo, BkBitOp op)
{
	for (int side = 0; side < (op == BK_BIT_ANDNOT ? 1 : 2); side++)
	{
		BkExpandedBitset *variable = bk_changeable_arg(fcinfo, side, &bk_bitset_result_methods);

		if (variable != NULL)
		{
			update_variable(&variable->set, op, PG_GETARG_DATUM(1 - side));
			return bk_changeable_datum(fcinfo, variable);
		}
	}

	BkExpandedBitset *result = bk_bitset_result();
	Operands operands;

	open_operands(&operands, PG_GETARG_DATUM(0), PG_GETARG_DATUM(1));
	bk_bitset_assign(
		&result->set, op,
		bk_bitset_read(&operands.left, 0, op == BK_BIT_AND ? operands.common : SIZE_MAX),
		bk_bitset_read(&operands.right, 0, bk_bit_op_grows(op) ? SIZE_MAX : operands.common));
	return bk_changeable_datum(fcinfo, result);
}

/* Values carry their own counts, so each of these needs only the size of the intersection. */
static Datum
count_combined(FunctionCallInfo fcinfo, BkBitOp op)
{
	Operands operands;

	open_operands(&operands, PG_GETARG_DATUM(0), PG_GETARG_DATUM(1));

	int64 both = bk_bits_count_common(common_bytes(operands, left), common_bytes(operands, right),
									  operands.common);
	int64 count = op == BK_BIT_AND || op == BK_BIT_OR ? both : 0;

	if (op != BK_BIT_AND)
		count += bk_bitset_read_count(&operands.left) - both;
	if (bk_bit_op_grows(op))
		count += bk_bitset_read_count(&operands.right) - both;
	PG_RETURN_INT64(count);
}

#define SET_OPERATION(op, name, count_name)                                                        \
	BK_FUNCTION(name)                                                                              \
	{                                                                                              \
		return combine(fcinfo, op);                                                                \
	}                                                                                              \
	BK_FUNCTION(count_name)                                                                        \
	{                                                                                              \
		return count_combined(fcinfo, op);                                                         \
	}                                                                                              \
	extern int no_such_variable

SET_OPERATION(BK_BIT_AND, bk_bitset_and, bk_bitset_and_cardinality);
SET_OPERATION(BK_BIT_OR, bk_bitset_or, bk_bitset_or_cardinality);
SET_OPERATION(BK_BIT_XOR, bk_bitset_xor, bk_bitset_xor_cardinality);
SET_OPERATION(BK_BIT_ANDNOT, bk_bitset_andnot, bk_bitset_andnot_cardinality);

BK_FUNCTION(bk_bitset_cardinality)
{
	BkBitsetReader reader;

	bk_bitset_open(&reader, PG_GETARG_DATUM(0));
	PG_RETURN_INT64(bk_bitset_read_count(&reader));
}

BK_FUNCTION(bk_bitset_is_empty)
{
	BkBitsetReader reader;

	bk_bitset_open(&reader, PG_GETARG_DATUM(0));
	PG_RETURN_BOOL(reader.size == 0);
}

BK_FUNCTION(bk_bitset_intersect)
{
	Operands operands;

	open_operands(&operands, PG_GETARG_DATUM(0), PG_GETARG_DATUM(1));
	PG_RETURN_BOOL(bk_bits_overlap(common_bytes(operands, left), common_bytes(operands, right),
								   operands.common));
}

static bool
is_subset(Datum part, Datum whole)
{
	Operands operands;

	open_operands(&operands, part, whole);
	return operands.left.size <= operands.right.size &&
		   bk_bits_within(common_bytes(operands, left), common_bytes(operands, right),
						  operands.common);
}

BK_FUNCTION(bk_bitset_contains)
{
	PG_RETURN_BOOL(is_subset(PG_GETARG_DATUM(1), PG_GETARG_DATUM(0)));
}

BK_FUNCTION(bk_bitset_containedby)
{
	PG_RETURN_BOOL(is_subset(PG_GETARG_DATUM(0), PG_GETARG_DATUM(1)));
}

static bool
are_equal(Datum left, Datum right)
{
	Operands operands;

	open_operands(&operands, left, right);
	return operands.left.size == operands.right.size &&
		   memcmp(common_bytes(operands, left), common_bytes(operands, right), operands.common) ==
			   0;
}

BK_FUNCTION(bk_bitset_equals)
{
	PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(are_equal));
}

BK_FUNCTION(bk_bitset_not_equals)
{
	PG_RETURN_BOOL(!BK_COMPARE_ARGUMENTS(are_equal));
}

static int
compare(Datum left, Datum right)
{
	return bk_bits_compare(bk_bitset_read_all(left), bk_bitset_read_all(right));
}

BK_ORDERING_FUNCTIONS(compare, bk_bitset_cmp, bk_bitset_lt, bk_bitset_le, bk_bitset_gt,
					  bk_bitset_ge);

/*
 * Hash indexes and hash partitions store these results, so they can never change. With seed 0, the
 * low half is the 32-bit hash.
 */
static uint64
hash_members(Datum set, uint64 seed)
{
	BkBits bits = bk_bitset_read_all(set);

	return hash_bytes_extended(bits.bytes, (int) bits.size, seed);
}

BK_FUNCTION(bk_bitset_hash)
{
	PG_RETURN_UINT32((uint32) BK_IN_SCRATCH(hash_members(PG_GETARG_DATUM(0), 0)));
}

BK_FUNCTION(bk_bitset_hash_extended)
{
	PG_RETURN_UINT64(BK_IN_SCRATCH(hash_members(PG_GETARG_DATUM(0), PG_GETARG_INT64(1))));
}
