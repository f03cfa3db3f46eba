/* Set algebra, counts, comparison and hashing of bitsets. */
#include "prelude.h"

#include "common/hashfn.h"

#include "bitset/datum.h"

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

/* The result of an inner operator is changed in place: fresh memory costs more than the work. */
static Datum
combine(FunctionCallInfo fcinfo, BkBitOp op)
{
	for (int side = 0; side < (op == BK_BIT_ANDNOT ? 1 : 2); side++)
	{
		BkExpandedBitset *inner =
			bk_expanded_get_writable(PG_GETARG_DATUM(side), &bk_bitset_result_methods);

		if (inner != NULL)
		{
			bk_bitset_update_from(&inner->set, op, PG_GETARG_DATUM(1 - side));
			return bk_expanded_datum(inner);
		}
	}

	BkExpandedBitset *result = bk_bitset_result();
	Operands operands;

	open_operands(&operands, PG_GETARG_DATUM(0), PG_GETARG_DATUM(1));
	bk_bitset_assign(
		&result->set, op,
		bk_bitset_read(&operands.left, 0, op == BK_BIT_AND ? operands.common : SIZE_MAX),
		bk_bitset_read(&operands.right, 0, bk_bit_op_grows(op) ? SIZE_MAX : operands.common));
	return bk_expanded_datum(result);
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

#define SET_OPERATION(name, op)                                                                    \
	BK_FUNCTION(bk_bitset_##name)                                                                  \
	{                                                                                              \
		return combine(fcinfo, op);                                                                \
	}                                                                                              \
	BK_FUNCTION(bk_bitset_##name##_cardinality)                                                    \
	{                                                                                              \
		return count_combined(fcinfo, op);                                                         \
	}                                                                                              \
	extern int no_such_variable

SET_OPERATION(and, BK_BIT_AND);
SET_OPERATION(or, BK_BIT_OR);
SET_OPERATION(xor, BK_BIT_XOR);
SET_OPERATION(andnot, BK_BIT_ANDNOT);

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

/* Sorts and indexes call what follows in long-lived memory. Whole reads leave nothing there. */
static bool
are_equal(FunctionCallInfo fcinfo)
{
	Operands operands;

	open_operands(&operands, PG_GETARG_DATUM(0), PG_GETARG_DATUM(1));
	return operands.left.size == operands.right.size &&
		   memcmp(common_bytes(operands, left), common_bytes(operands, right), operands.common) ==
			   0;
}

BK_FUNCTION(bk_bitset_equals)
{
	PG_RETURN_BOOL(are_equal(fcinfo));
}

BK_FUNCTION(bk_bitset_not_equals)
{
	PG_RETURN_BOOL(!are_equal(fcinfo));
}

static int
compare(FunctionCallInfo fcinfo)
{
	return bk_bits_compare(bk_bitset_read_all(PG_GETARG_DATUM(0)),
						   bk_bitset_read_all(PG_GETARG_DATUM(1)));
}

BK_FUNCTION(bk_bitset_cmp)
{
	PG_RETURN_INT32(compare(fcinfo));
}

BK_FUNCTION(bk_bitset_lt)
{
	PG_RETURN_BOOL(compare(fcinfo) < 0);
}

BK_FUNCTION(bk_bitset_le)
{
	PG_RETURN_BOOL(compare(fcinfo) <= 0);
}

BK_FUNCTION(bk_bitset_gt)
{
	PG_RETURN_BOOL(compare(fcinfo) > 0);
}

BK_FUNCTION(bk_bitset_ge)
{
	PG_RETURN_BOOL(compare(fcinfo) >= 0);
}

/* Hash indexes and hash partitions store these results, so they can never change. */
BK_FUNCTION(bk_bitset_hash)
{
	BkBits bits = bk_bitset_read_all(PG_GETARG_DATUM(0));

	return hash_any(bits.bytes, (int) bits.size);
}

BK_FUNCTION(bk_bitset_hash_extended)
{
	BkBits bits = bk_bitset_read_all(PG_GETARG_DATUM(0));

	return hash_any_extended(bits.bytes, (int) bits.size, PG_GETARG_INT64(1));
}
