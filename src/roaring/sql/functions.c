/* SQL functions of one bitmap: counts, positions, ranges, listings and samples. */
#include "prelude.h"

#include "access/htup_details.h"
#include "funcapi.h"

#include "roaring/format/format.h"
#include "roaring/sql/datum.h"

BK_ROARING_FUNCTION(bk_rb_cardinality, bk_rb64_cardinality)
{
	PG_RETURN_INT64(bk_roaring_count(PG_GETARG_DATUM(0), width));
}

BK_ROARING_FUNCTION(bk_rb_is_empty, bk_rb64_is_empty)
{
	uint64 member;

	PG_RETURN_BOOL(!bk_roaring_extreme(PG_GETARG_DATUM(0), width, false, &member));
}

static Datum
extreme(FunctionCallInfo fcinfo, BkWidth width, bool greatest)
{
	uint64 member;

	if (!bk_roaring_extreme(PG_GETARG_DATUM(0), width, greatest, &member))
		PG_RETURN_NULL();
	return bk_member_datum(member, width);
}

BK_ROARING_FUNCTION(bk_rb_min, bk_rb64_min)
{
	return extreme(fcinfo, width, false);
}

BK_ROARING_FUNCTION(bk_rb_max, bk_rb64_max)
{
	return extreme(fcinfo, width, true);
}

BK_ROARING_FUNCTION(bk_rb_rank, bk_rb64_rank)
{
	PG_RETURN_INT64(bk_roaring_rank(PG_GETARG_DATUM(0), width, BK_GETARG_MEMBER(1)));
}

BK_ROARING_FUNCTION(bk_rb_index, bk_rb64_index)
{
	if (!bk_roaring_contains(PG_GETARG_DATUM(0), width, BK_GETARG_MEMBER(1)))
		PG_RETURN_INT64(-1);
	PG_RETURN_INT64(bk_roaring_rank(PG_GETARG_DATUM(0), width, BK_GETARG_MEMBER(1)) - 1);
}

BK_ROARING_FUNCTION(bk_rb_runoptimize, bk_rb64_runoptimize)
{
	PG_RETURN_POINTER(bk_set_flatten(BK_GETARG_SET(0), width, BK_FORMS_IMPROVED));
}

/*
 * Reads range_start and range_end, from argument `first` on. False if the range is empty.
 * 32-bit bounds are clamped; 64-bit bounds are unsigned, and an end of 0 stands for 2^64.
 */
static bool
read_range(FunctionCallInfo fcinfo, int first, BkWidth width, BkRange *range)
{
	int64 start = PG_GETARG_INT64(first);
	int64 end = PG_GETARG_INT64(first + 1);

	if (width == BK_WIDTH_32)
	{
		if (end <= 0)
			return false;
		start = Max(start, 0);
		end = Min(end, (int64) PG_UINT32_MAX + 1);
	}
	*range = (BkRange){(uint64) start, (uint64) end - 1};
	return range->first <= range->last;
}

static Datum
combine_with_range(FunctionCallInfo fcinfo, BkSetOp op, BkWidth width)
{
	const BkSet *set = BK_GETARG_SET(0);
	BkRange range;

	if (!read_range(fcinfo, 1, width, &range))
		BK_RETURN_SET(bk_set_combine(op, set, &(BkSet){0}));
	BK_RETURN_SET(bk_set_combine_range(op, set, range, width));
}

BK_ROARING_FUNCTION(bk_rb_fill, bk_rb64_fill)
{
	return combine_with_range(fcinfo, BK_OR, width);
}

BK_ROARING_FUNCTION(bk_rb_clear, bk_rb64_clear)
{
	return combine_with_range(fcinfo, BK_ANDNOT, width);
}

BK_ROARING_FUNCTION(bk_rb_flip, bk_rb64_flip)
{
	return combine_with_range(fcinfo, BK_XOR, width);
}

BK_ROARING_FUNCTION(bk_rb_range, bk_rb64_range)
{
	return combine_with_range(fcinfo, BK_AND, width);
}

BK_ROARING_FUNCTION(bk_rb_range_cardinality, bk_rb64_range_cardinality)
{
	Datum bitmap = PG_GETARG_DATUM(0);
	BkRange range;

	if (!read_range(fcinfo, 1, width, &range))
		PG_RETURN_INT64(0);
	PG_RETURN_INT64(bk_roaring_rank(bitmap, width, range.last) -
					(range.first > 0 ? bk_roaring_rank(bitmap, width, range.first - 1) : 0));
}

BK_ROARING_FUNCTION(bk_rb_select, bk_rb64_select)
{
	const BkSet *set = BK_GETARG_SET(0);
	int64 limit = PG_GETARG_INT64(1);
	int64 offset = Max(PG_GETARG_INT64(2), 0);
	bool reverse = PG_GETARG_BOOL(3);
	BkRange range;

	if (limit <= 0 || !read_range(fcinfo, 4, width, &range))
		BK_RETURN_SET((BkSet){0});

	int64 start = range.first > 0 ? (int64) bk_set_rank(set, range.first - 1) : 0;
	int64 end = (int64) bk_set_rank(set, range.last);
	int64 count = Min(limit, end - start - offset);

	if (count <= 0)
		BK_RETURN_SET((BkSet){0});
	start = reverse ? end - offset - count : start + offset;
	range = (BkRange){bk_set_member_at(set, start), bk_set_member_at(set, start + count - 1)};
	BK_RETURN_SET(bk_set_combine_range(BK_AND, set, range, width));
}

BK_ROARING_FUNCTION(bk_rb_shiftright, bk_rb64_shiftright)
{
	const BkSet *set = BK_GETARG_SET(0);

	BK_RETURN_SET(bk_set_shift(set, PG_GETARG_INT64(1), false, width));
}

BK_ROARING_FUNCTION(bk_rb_shiftleft, bk_rb64_shiftleft)
{
	const BkSet *set = BK_GETARG_SET(0);

	BK_RETURN_SET(bk_set_shift(set, PG_GETARG_INT64(1), true, width));
}

BK_ROARING_FUNCTION(bk_rb_to_array, bk_rb64_to_array)
{
	return bk_members_array(BK_GETARG_SET(0), width);
}

typedef struct Listing
{
	BkSet set;
	BkMemberCursor members;
	BkRunCursor runs;
} Listing;

/* Enters the memory of a set-returning call, which has a copy of the set that outlives the row. */
static FuncCallContext *
resume_listing(FunctionCallInfo fcinfo, BkWidth width, MemoryContext *caller)
{
	if (!SRF_IS_FIRSTCALL())
	{
		FuncCallContext *call = SRF_PERCALL_SETUP();

		*caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
		return call;
	}

	FuncCallContext *call = SRF_FIRSTCALL_INIT();
	const BkSet *set = BK_GETARG_SET(0);

	*caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);

	Listing *listing = call->user_fctx = palloc(sizeof(Listing));

	*listing = (Listing){bk_set_copy(set), {.set = &listing->set}, {.set = &listing->set}};
	get_call_result_type(fcinfo, NULL, &call->tuple_desc);
	return call;
}

BK_ROARING_FUNCTION(bk_rb_iterate, bk_rb64_iterate)
{
	MemoryContext caller;
	FuncCallContext *call = resume_listing(fcinfo, width, &caller);
	uint64 member;
	bool found = bk_next_member(&((Listing *) call->user_fctx)->members, &member);

	MemoryContextSwitchTo(caller);
	if (!found)
		SRF_RETURN_DONE(call);
	SRF_RETURN_NEXT(call, bk_member_datum(member, width));
}

BK_ROARING_FUNCTION(bk_rb_runs, bk_rb64_runs)
{
	MemoryContext caller;
	FuncCallContext *call = resume_listing(fcinfo, width, &caller);
	BkRange run;
	bool found = bk_next_run(&((Listing *) call->user_fctx)->runs, &run);

	MemoryContextSwitchTo(caller);
	if (!found)
		SRF_RETURN_DONE(call);

	Datum bounds[] = {UInt64GetDatum(run.first), UInt64GetDatum(run.last + 1)};
	bool nulls[lengthof(bounds)] = {false};

	SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, bounds, nulls)));
}

BK_ROARING_FUNCTION(bk_rb_longest_run, bk_rb64_longest_run)
{
	PG_RETURN_INT64(bk_set_longest_run(BK_GETARG_SET(0)));
}

BK_ROARING_FUNCTION(bk_rb_run_ending_at, bk_rb64_run_ending_at)
{
	if (!bk_number_fits(PG_GETARG_INT64(1), width))
		PG_RETURN_INT64(0);
	PG_RETURN_INT64(bk_set_run_ending_at(BK_GETARG_SET(0), BK_GETARG_MEMBER(1)));
}

BK_ROARING_FUNCTION(bk_rb_sample, bk_rb64_sample)
{
	int64 size = PG_GETARG_INT64(1);
	uint64 seed = 0;

	if (size < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("sample size " INT64_FORMAT " is negative", size));
	if (PG_NARGS() > 2)
		seed = PG_GETARG_INT64(2);
	else if (!pg_strong_random(&seed, sizeof(seed)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate a random seed"));

	const BkSet *set = BK_GETARG_SET(0);

	BK_RETURN_SET(bk_set_sample(set, size, seed, width));
}
