/* SQL functions of a bitmap and one member, which may be a smallint, an integer or a bigint. */
#include "prelude.h"

#include "common/probe.h"
#include "roaring/core/member_table.h"
#include "roaring/core/unsigned_ids.h"
#include "roaring/sql/datum.h"
#include "roaring/sql/members.h"
#include "roaring/sql/registration.h"

bool
bk_roaring_has_number(Datum bitmap, BkWidth width, int64 number)
{
	if (likely(bk_number_fits(number, width)))
		return bk_roaring_contains(bitmap, width, bk_number_to_member(number, width));
	if (bk_fits_only_unsigned(number, width) && bk_roaring_contains(bitmap, width, number))
		bk_refuse_unsigned_id(number);
	return false;
}

static inline Datum
probe(FunctionCallInfo fcinfo, int bitmap_argument, BkWidth width)
{
	PG_RETURN_BOOL(bk_roaring_has_number(PG_GETARG_DATUM(bitmap_argument), width,
										 bk_integer_argument(fcinfo, 1 - bitmap_argument)));
}

BK_ROARING_FUNCTION(bk_rb_contains_member, bk_rb64_contains_member)
{
	return probe(fcinfo, 0, width);
}

BK_ROARING_FUNCTION(bk_rb_member_containedby, bk_rb64_member_containedby)
{
	return probe(fcinfo, 1, width);
}

/* A few rows are better served by slices of a stored bitmap than by reading all of it. */
#define FEWEST_BATCH_ROWS 16

static void *
prepare_probe(FunctionCallInfo fcinfo, double rows)
{
	PGFunction function = fcinfo->flinfo->fn_addr;
	bool is_wide = function == bk_rb64_contains_member || function == bk_rb64_member_containedby;
	bool is_first = function == bk_rb_contains_member || function == bk_rb64_contains_member;
	BkWidth width = is_wide ? BK_WIDTH_64 : BK_WIDTH_32;

	if (rows < FEWEST_BATCH_ROWS)
		return NULL;
	return bk_member_table_create(BK_GETARG_SET(is_first ? 0 : 1), width, rows,
								  (Size) work_mem * 1024);
}

static void
apply_probe(void *table, const Datum *values, int count, Datum *results)
{
	bk_member_table_probe(table, (const int64 *) values, count, (uint64 *) results);
}

void
bk_roaring_register_probes(void)
{
	static const BkBatchForm forms[] = {
		{bk_rb_contains_member, 1, prepare_probe, apply_probe},
		{bk_rb64_contains_member, 1, prepare_probe, apply_probe},
		{bk_rb_member_containedby, 0, prepare_probe, apply_probe},
		{bk_rb64_member_containedby, 0, prepare_probe, apply_probe},
	};

	bk_register_probes(forms, lengthof(forms));
}

/* Not all of its callers are strict: for those, a NULL member changes nothing. */
static Datum
change_member(FunctionCallInfo fcinfo, BkSetOp op, int bitmap_argument, BkWidth width)
{
	if (PG_ARGISNULL(bitmap_argument))
		PG_RETURN_NULL();

	bool has_member = !PG_ARGISNULL(1 - bitmap_argument);
	int64 number = has_member ? bk_integer_argument(fcinfo, 1 - bitmap_argument) : 0;

	if (!has_member || (op == BK_ANDNOT && !bk_number_fits(number, width) &&
						!bk_roaring_has_number(PG_GETARG_DATUM(bitmap_argument), width, number)))
		return bk_result_of_change(fcinfo, bitmap_argument, op, BK_GETARG_SET(bitmap_argument),
								   &(BkSet){0}, width);

	uint64 member = bk_checked_member(number, width);
	Datum changed = bk_result_change_member(fcinfo, bitmap_argument, op, member);

	if (changed != (Datum) 0)
		return changed;

	uint16 low = (uint16) member;
	BkChunk single = bk_array_chunk(member >> 16, &low, 1);

	return bk_result_of_change(fcinfo, bitmap_argument, op, BK_GETARG_SET(bitmap_argument),
							   &(BkSet){&single, 1, 1}, width);
}

BK_ROARING_FUNCTION(bk_rb_add, bk_rb64_add)
{
	return change_member(fcinfo, BK_OR, 0, width);
}

BK_ROARING_FUNCTION(bk_rb_add_reversed, bk_rb64_add_reversed)
{
	return change_member(fcinfo, BK_OR, 1, width);
}

BK_ROARING_FUNCTION(bk_rb_remove, bk_rb64_remove)
{
	return change_member(fcinfo, BK_ANDNOT, 0, width);
}
