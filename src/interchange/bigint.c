/* The members of a 32-bit bitmap as drivers send them: as bigint, either signed or unsigned. */
#include "prelude.h"

#include "utils/array.h"

#include "roaring/core/accumulator.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"
#include "roaring/sql/members.h"

static bool
fits_unsigned(int64 number)
{
	return number == (uint32) number;
}

static uint64
unsigned_member(int64 number)
{
	if (!fits_unsigned(number))
		ereport(
			ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("value " INT64_FORMAT " is out of range for an unsigned 32-bit member", number),
			errdetail("Those are from 0 to 4294967295."));
	return (uint64) number;
}

/* An array stores nothing for a NULL, so its data are just the other elements. */
static Datum
build(ArrayType *array, bool is_unsigned)
{
	const int64 *elements = (const int64 *) ARR_DATA_PTR(array);
	Size count = (ARR_SIZE(array) - ARR_DATA_OFFSET(array)) / sizeof(int64);
	BkAccumulator members;

	bk_accumulator_init(&members, BK_OR);
	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		bk_accumulator_add_member(&members, is_unsigned
												? unsigned_member(elements[i])
												: bk_checked_member(elements[i], BK_WIDTH_32));
	}

	BkSet set = bk_accumulator_view(&members);

	PG_RETURN_POINTER(bk_set_flatten(&set, BK_WIDTH_32, BK_FORMS_NO_RUNS));
}

BK_FUNCTION(bk_rb_build_bigint)
{
	return build(PG_GETARG_ARRAYTYPE_P(0), false);
}

BK_FUNCTION(bk_rb_build_unsigned)
{
	return build(PG_GETARG_ARRAYTYPE_P(0), true);
}

BK_FUNCTION(bk_rb_from_bigint_array)
{
	ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);

	if (array_contains_nulls(array))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("array must not contain nulls"),
				errhint("Call rb_build_bigint, which skips them."));
	return build(array, false);
}

BK_FUNCTION(bk_rb_rank_bigint)
{
	uint64 member = bk_checked_member(PG_GETARG_INT64(1), BK_WIDTH_32);

	PG_RETURN_INT64((int64) bk_roaring_rank(PG_GETARG_DATUM(0), BK_WIDTH_32, member));
}

BK_FUNCTION(bk_rb_index_bigint)
{
	Datum bitmap = PG_GETARG_DATUM(0);
	int64 number = PG_GETARG_INT64(1);
	uint64 member = bk_number_to_member(number, BK_WIDTH_32);

	if (!bk_roaring_has_number(bitmap, BK_WIDTH_32, number))
		PG_RETURN_INT64(-1);
	PG_RETURN_INT64((int64) bk_roaring_rank(bitmap, BK_WIDTH_32, member) - 1);
}

BK_FUNCTION(bk_rb_contains_unsigned)
{
	int64 number = PG_GETARG_INT64(1);

	PG_RETURN_BOOL(fits_unsigned(number) &&
				   bk_roaring_contains(PG_GETARG_DATUM(0), BK_WIDTH_32, (uint64) number));
}

BK_FUNCTION(bk_rb_to_array_unsigned)
{
	return bk_members_array(bk_roaring_set(PG_GETARG_DATUM(0), BK_WIDTH_32), BK_WIDTH_64);
}
