/* Loops that stand in for the server's comparisons, integer arithmetic and integer casts. */
#include "prelude.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "common/int.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "scan/keys/equality.h"
#include "scan/expr/kernels.h"
#include "scan/read/batch.h"
#include "scan/keys/strings.h"

/* `step` sets `result` from `a` and `b`, and makes `trouble` non-zero to give up. */
#define INTEGER_KERNEL(name, step)                                                                 \
	static BK_VECTORIZED bool name(const Datum *restrict left, const Datum *restrict right,        \
								   int count, Datum *restrict results)                             \
	{                                                                                              \
		uint64 trouble = 0;                                                                        \
                                                                                                   \
		for (int i = 0; i < count; i++)                                                            \
		{                                                                                          \
			int64 a = (int64) left[i];                                                             \
			pg_attribute_unused() int64 b = (int64) right[i];                                      \
			int64 result;                                                                          \
                                                                                                   \
			step;                                                                                  \
			results[i] = (Datum) result;                                                           \
		}                                                                                          \
		return trouble == 0;                                                                       \
	}                                                                                              \
	extern int no_such_variable

INTEGER_KERNEL(equal_words, result = a == b);
INTEGER_KERNEL(unequal_words, result = a != b);
INTEGER_KERNEL(less, result = a < b);
INTEGER_KERNEL(at_most, result = a <= b);
INTEGER_KERNEL(greater, result = a > b);
INTEGER_KERNEL(at_least, result = a >= b);
INTEGER_KERNEL(cast, result = a);
INTEGER_KERNEL(bitwise_and, result = a & b);

/* A sum has overflowed if its sign differs from that of both terms. This form vectorizes. */
INTEGER_KERNEL(add, result = (int64) ((uint64) a + (uint64) b);
			   trouble |= (uint64) ((a ^ result) & (b ^ result)) >> 63);
INTEGER_KERNEL(subtract, result = (int64) ((uint64) a - (uint64) b);
			   trouble |= (uint64) ((a ^ b) & (a ^ result)) >> 63);
INTEGER_KERNEL(multiply, trouble |= pg_mul_s64_overflow(a, b, &result));

/* The processor traps on a divisor of 0, and can on one of -1. */
INTEGER_KERNEL(divide, if (b == 0 || b == -1) return false; result = a / b);
INTEGER_KERNEL(modulo, if (b == 0 || b == -1) return false; result = a % b);

static pg_attribute_always_inline bool
compare_strings(const Datum *left, const Datum *right, int count, Datum *results, bool if_equal,
				bool is_padded)
{
	BkBytes b = {0};
	uint64 b_word = 0;

	for (int i = 0; i < count; i++)
	{
		if (unlikely(i == 0 || right[i] != right[i - 1]))
		{
			if (bk_is_toasted(right[i]))
				return false;
			b = bk_bytes_of(right[i], is_padded);
			b_word = bk_short_string(b);
		}
		if (unlikely(bk_is_toasted(left[i])))
			return false;

		BkBytes a = bk_bytes_of(left[i], is_padded);
		bool is_equal =
			b_word != BK_LONG_STRING ? bk_short_string(a) == b_word : bk_same_bytes(a, b);

		results[i] = BoolGetDatum(is_equal == if_equal);
	}
	return true;
}

#define STRING_KERNEL(name, if_equal, is_padded)                                                   \
	static bool name(const Datum *left, const Datum *right, int count, Datum *results)             \
	{                                                                                              \
		return compare_strings(left, right, count, results, if_equal, is_padded);                  \
	}                                                                                              \
	extern int no_such_variable

STRING_KERNEL(equal_varlenas, true, false);
STRING_KERNEL(unequal_varlenas, false, false);
STRING_KERNEL(equal_padded, true, true);
STRING_KERNEL(unequal_padded, false, true);

static bool
equal_uuids(const Datum *left, const Datum *right, int count, Datum *results)
{
	for (int i = 0; i < count; i++)
		results[i] = BoolGetDatum(
			memcmp(DatumGetPointer(left[i]), DatumGetPointer(right[i]), UUID_LEN) == 0);
	return true;
}

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
is_ordered_as_integer(Oid type)
{
	return type == BOOLOID || type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static BkKernel
equality_kernel(const OpExpr *call)
{
	static const BkKernel equal_by_kind[] = {[BK_EQUALITY_WORD] = equal_words,
											 [BK_EQUALITY_UUID] = equal_uuids,
											 [BK_EQUALITY_VARLENA] = equal_varlenas,
											 [BK_EQUALITY_PADDED] = equal_padded};
	static const BkKernel unequal_by_kind[] = {[BK_EQUALITY_WORD] = unequal_words,
											   [BK_EQUALITY_VARLENA] = unequal_varlenas,
											   [BK_EQUALITY_PADDED] = unequal_padded};
	BkEquality kind = bk_operator_equality(call->opno, call->inputcollid);

	if (kind != BK_EQUALITY_OTHER)
		return equal_by_kind[kind];
	return unequal_by_kind[bk_operator_equality(get_negator(call->opno), call->inputcollid)];
}

/* Only the server's own operators come here, so their names tell what they do. */
static BkKernel
operator_kernel(const OpExpr *call)
{
	static const struct
	{
		const char *name;
		BkKernel kernel;
		bool is_comparison;
	} operators[] = {
		{"<", less, true},         {"<=", at_most, true}, {">", greater, true},
		{">=", at_least, true},    {"+", add, false},     {"-", subtract, false},
		{"*", multiply, false},    {"/", divide, false},  {"%", modulo, false},
		{"&", bitwise_and, false},
	};
	const char *name = get_opname(call->opno);
	Oid left, right;

	op_input_types(call->opno, &left, &right);

	bool are_integers = is_integer(left) && is_integer(right);
	bool are_ordered = left == right && is_ordered_as_integer(left);

	for (Size i = 0; i < lengthof(operators); i++)
		if (strcmp(name, operators[i].name) == 0 &&
			(are_integers || (are_ordered && operators[i].is_comparison)))
			return operators[i].kernel;
	return equality_kernel(call);
}

static BkKernel
function_kernel(Oid function)
{
	switch (function)
	{
		case F_INT2_INT4:
		case F_INT2_INT8:
		case F_INT4_INT2:
		case F_INT4_INT8:
		case F_INT8_INT2:
		case F_INT8_INT4:
			return cast;
		case F_MOD_INT2_INT2:
		case F_MOD_INT4_INT4:
		case F_MOD_INT8_INT8:
			return modulo;
		default:
			return NULL;
	}
}

BkKernel
bk_find_kernel(const Expr *call)
{
	if (IsA(call, FuncExpr))
		return function_kernel(((const FuncExpr *) call)->funcid);
	if (((const OpExpr *) call)->opno < FirstGenbkiObjectId)
		return operator_kernel((const OpExpr *) call);
	return NULL;
}

static BK_VECTORIZED bool
fit_in_bits(const Datum *results, int count, int bits)
{
	uint64 half = UINT64CONST(1) << (bits - 1);
	uint64 shifted = 0;

	for (int i = 0; i < count; i++)
		shifted |= results[i] + half;
	return shifted >> bits == 0;
}

bool
bk_kernel_results_fit(const Datum *results, int count, int length)
{
	return (length != 2 && length != 4) || fit_in_bits(results, count, length * BITS_PER_BYTE);
}
