/* Bitsets from arrays, and their members and runs as arrays and rows. */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"

#include "bitset/datum.h"

#define MAX_ARRAY_MEMBERS ((int64) ((MaxAllocSize - ARR_OVERHEAD_NONULLS(1)) / sizeof(int64)))

#define FIRST_PIECE_BYTES 4096

BK_FUNCTION(bk_bitset_build)
{
	ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);
	const int64 *positions = (const int64 *) ARR_DATA_PTR(array);
	BkExpandedBitset *result = bk_bitset_result();
	int64 count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));

	/* NULL elements take no room among the data. */
	if (ARR_HASNULL(array))
		for (int64 i = count - 1; i >= 0; i--)
			count -= att_isnull(i, ARR_NULLBITMAP(array));
	bk_bitset_add_many(&result->set, positions, count);
	return bk_result_datum(result);
}

BK_FUNCTION(bk_bitset_to_array)
{
	BkBitsetReader reader;

	bk_bitset_open(&reader, PG_GETARG_DATUM(0));

	int64 count = bk_bitset_read_count(&reader);

	if (count == 0)
		PG_RETURN_ARRAYTYPE_P(construct_empty_array(INT8OID));
	if (count > MAX_ARRAY_MEMBERS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("bitset has too many members for an array"),
				errdetail("It has " INT64_FORMAT ", and the limit is " INT64_FORMAT ".", count,
						  MAX_ARRAY_MEMBERS),
				errhint("Use bitset_iterate, or take part of the set with bitset_range."));

	/* Filled in place: construct_array() would need a second copy of up to a gigabyte. */
	ArrayType *array = palloc(ARR_OVERHEAD_NONULLS(1) + count * sizeof(int64));

	*array = (ArrayType){.ndim = 1, .elemtype = INT8OID};
	count =
		bk_bits_list(bk_bitset_read(&reader, 0, SIZE_MAX), (int64 *) ARR_DATA_PTR(array), count);
	SET_VARSIZE(array, ARR_OVERHEAD_NONULLS(1) + count * sizeof(int64));
	ARR_DIMS(array)[0] = (int) count;
	ARR_LBOUND(array)[0] = 1;
	PG_RETURN_ARRAYTYPE_P(array);
}

/*
 * A pass over argument 0 by a set-returning function. What a reader returns does not last from call
 * to call, so the pass copies pieces. They double in size, and a query that stops early reads
 * little.
 */
typedef struct Walk
{
	int64 position; /* where the next search starts */
	Size offset;    /* of the piece */
	BkBits piece;
} Walk;

/* False at the end of the value. */
static bool
next_piece(FunctionCallInfo fcinfo, FuncCallContext *calls, Walk *walk)
{
	BkBitsetReader reader;

	walk->offset += walk->piece.size;
	if (walk->piece.size > 0)
		pfree(unconstify(uint8 *, walk->piece.bytes));
	bk_bitset_open(&reader, PG_GETARG_DATUM(0));
	walk->piece = bk_bitset_read(&reader, walk->offset, FIRST_PIECE_BYTES + walk->offset);
	if (walk->piece.size == 0)
		return false;

	uint8 *copy = MemoryContextAlloc(calls->multi_call_memory_ctx, walk->piece.size);

	bk_copy_bytes(copy, walk->piece.bytes, walk->piece.size);
	walk->piece.bytes = copy;
	return true;
}

/* Moves to the next position that holds `value`. False if it reaches the end instead. */
static inline bool
walk_to(FunctionCallInfo fcinfo, FuncCallContext *calls, bool value)
{
	Walk *walk = calls->user_fctx;

	do
	{
		int64 base = (int64) walk->offset * 8;
		int64 found = bk_bits_next(walk->piece, walk->position - base, value);

		walk->position = base + (found != BK_NO_POSITION ? found : bk_bits_end(walk->piece));
		if (found != BK_NO_POSITION)
			return true;
	} while (next_piece(fcinfo, calls, walk));
	return false;
}

static inline FuncCallContext *
resume_walk(FunctionCallInfo fcinfo)
{
	if (SRF_IS_FIRSTCALL())
	{
		FuncCallContext *calls = SRF_FIRSTCALL_INIT();
		MemoryContext caller = MemoryContextSwitchTo(calls->multi_call_memory_ctx);

		calls->user_fctx = palloc0(sizeof(Walk));
		if (get_call_result_type(fcinfo, NULL, &calls->tuple_desc) == TYPEFUNC_COMPOSITE)
			BlessTupleDesc(calls->tuple_desc);
		MemoryContextSwitchTo(caller);
	}
	return SRF_PERCALL_SETUP();
}

BK_FUNCTION(bk_bitset_iterate)
{
	FuncCallContext *calls = resume_walk(fcinfo);
	Walk *walk = calls->user_fctx;

	if (!walk_to(fcinfo, calls, true))
		SRF_RETURN_DONE(calls);

	int64 member = walk->position++;

	SRF_RETURN_NEXT(calls, Int64GetDatum(member));
}

BK_FUNCTION(bk_bitset_runs)
{
	FuncCallContext *calls = resume_walk(fcinfo);
	Walk *walk = calls->user_fctx;
	Datum bounds[2];
	bool nulls[2] = {false};

	if (!walk_to(fcinfo, calls, true))
		SRF_RETURN_DONE(calls);
	bounds[0] = Int64GetDatum(walk->position);
	walk_to(fcinfo, calls, false);
	bounds[1] = Int64GetDatum(walk->position);
	SRF_RETURN_NEXT(calls, HeapTupleGetDatum(heap_form_tuple(calls->tuple_desc, bounds, nulls)));
}
