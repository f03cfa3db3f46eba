/* Functions of one bitset and a position or a range: changing, counting and searching. */
#include "prelude.h"

#include "bitset/datum.h"
#include "common/in_place.h"

/* A search reads this many bytes first, and SEARCH_GROWTH times as many at each further step. */
#define FIRST_SEARCH_BYTES 1024
#define SEARCH_GROWTH 8

/* Returning the argument itself, not a copy, spares an UPDATE from writing a stored value again. */
static Datum
unchanged(FunctionCallInfo fcinfo, int set_argument)
{
	fcinfo->isnull = PG_ARGISNULL(set_argument);
	return PG_GETARG_DATUM(set_argument);
}

static Datum
change_range(FunctionCallInfo fcinfo, int set_argument, BkBitOp op, int64 start, int64 end)
{
	BkExpandedBitset *result = bk_changeable_arg(fcinfo, set_argument, &bk_bitset_result_methods);

	if (result == NULL)
	{
		result = bk_bitset_result();
		bk_bitset_copy(&result->set, bk_bitset_read_all(PG_GETARG_DATUM(set_argument)));
		bk_bitset_update_range(&result->set, op, start, end);
		return bk_changeable_datum(fcinfo, result);
	}

	/* A variable must not be left half changed, by an error or by a cancel. */
	if (bk_bit_op_grows(op))
		bk_bitset_reserve(&result->set, end - 1);
	HOLD_INTERRUPTS();
	bk_bitset_update_range(&result->set, op, start, end);
	RESUME_INTERRUPTS();
	return bk_changeable_datum(fcinfo, result);
}

static Datum
set_position(FunctionCallInfo fcinfo, int set_argument, int position_argument, bool value)
{
	if (PG_ARGISNULL(set_argument) || PG_ARGISNULL(position_argument))
		return unchanged(fcinfo, set_argument);

	Datum set = PG_GETARG_DATUM(set_argument);
	int64 position = bk_bitset_position_arg(fcinfo, position_argument);

	if (value)
		bk_bitset_check_storable(position, NULL);
	if (bk_bitset_has(set, position) == value)
		return set;
	return change_range(fcinfo, set_argument, value ? BK_BIT_OR : BK_BIT_ANDNOT, position,
						position + 1);
}

BK_FUNCTION(bk_bitset_set)
{
	return PG_ARGISNULL(2) ? unchanged(fcinfo, 0) : set_position(fcinfo, 0, 1, PG_GETARG_BOOL(2));
}

BK_FUNCTION(bk_bitset_add_position)
{
	return set_position(fcinfo, 0, 1, true);
}

BK_FUNCTION(bk_bitset_add_position_commuted)
{
	return set_position(fcinfo, 1, 0, true);
}

BK_FUNCTION(bk_bitset_remove_position)
{
	return set_position(fcinfo, 0, 1, false);
}

/* The range in arguments 1 and 2, where a negative bound means 0. False if it is empty. */
static bool
range_args(FunctionCallInfo fcinfo, int64 *start, int64 *end)
{
	*start = Max(PG_GETARG_INT64(1), 0);
	*end = PG_GETARG_INT64(2);
	return *start < *end;
}

static Datum
set_range(FunctionCallInfo fcinfo, BkBitOp op)
{
	int64 start, end;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2) || !range_args(fcinfo, &start, &end))
		return unchanged(fcinfo, 0);
	if (bk_bit_op_grows(op))
		bk_bitset_check_storable(end - 1, NULL);
	return change_range(fcinfo, 0, op, start, end);
}

BK_FUNCTION(bk_bitset_fill)
{
	return set_range(fcinfo, BK_BIT_OR);
}

BK_FUNCTION(bk_bitset_clear)
{
	return set_range(fcinfo, BK_BIT_ANDNOT);
}

BK_FUNCTION(bk_bitset_flip)
{
	return set_range(fcinfo, BK_BIT_XOR);
}

/* The bytes that hold a range, of which the first and last may have members outside it. */
typedef struct Span
{
	Size offset;
	BkBits bits;
	uint8 before, after; /* those members */
} Span;

static Span
read_range(FunctionCallInfo fcinfo)
{
	BkBitsetReader reader;
	int64 start, end;

	if (!range_args(fcinfo, &start, &end))
		return (Span){0};
	bk_bitset_open(&reader, PG_GETARG_DATUM(0));

	Size length = (end - 1) / 8 - start / 8 + 1;
	Span span = {.offset = start / 8, .bits = bk_bitset_read(&reader, start / 8, length)};

	if (span.bits.size > 0)
		span.before = span.bits.bytes[0] & ~(0xff << start % 8);
	if (span.bits.size > 0 && span.bits.size == length)
		span.after = span.bits.bytes[length - 1] & 0xfe << (end - 1) % 8;
	return span;
}

BK_FUNCTION(bk_bitset_range_cardinality)
{
	Span span = read_range(fcinfo);

	PG_RETURN_INT64(bk_bits_count(span.bits) - pg_number_of_ones[span.before] -
					pg_number_of_ones[span.after]);
}

BK_FUNCTION(bk_bitset_range)
{
	Span span = read_range(fcinfo);
	BkExpandedBitset *result = bk_bitset_result();

	if (span.bits.size > 0)
	{
		uint8 *bytes = bk_bitset_allocate(&result->set, span.offset + span.bits.size);

		bk_copy_bytes(bytes, NULL, span.offset);
		bk_copy_bytes(bytes + span.offset, span.bits.bytes, span.bits.size);
		bytes[span.offset] ^= span.before;
		bytes[span.offset + span.bits.size - 1] ^= span.after;
		bk_bitset_trim(&result->set);
	}
	return bk_result_datum(result);
}

/* The first position at or after `from` that holds `value`. Past the end, all are clear. */
static int64
search_forward(Datum set, int64 from, bool value)
{
	BkBitsetReader reader;

	bk_bitset_open(&reader, set);
	for (Size length = FIRST_SEARCH_BYTES; (Size) from / 8 < reader.size; length *= SEARCH_GROWTH)
	{
		int64 base = from - from % 8;
		BkBits bits = bk_bitset_read(&reader, from / 8, length);
		int64 found = bk_bits_next(bits, from % 8, value);

		if (found != BK_NO_POSITION)
			return base + found;
		from = base + bk_bits_end(bits);
	}
	return value ? BK_NO_POSITION : from;
}

static Datum
position_or_null(FunctionCallInfo fcinfo, int64 position)
{
	fcinfo->isnull = position == BK_NO_POSITION;
	PG_RETURN_INT64(position);
}

BK_FUNCTION(bk_bitset_next_set)
{
	return position_or_null(
		fcinfo, search_forward(PG_GETARG_DATUM(0), bk_bitset_position_arg(fcinfo, 1), true));
}

BK_FUNCTION(bk_bitset_next_clear)
{
	PG_RETURN_INT64(search_forward(PG_GETARG_DATUM(0), bk_bitset_position_arg(fcinfo, 1), false));
}

BK_FUNCTION(bk_bitset_min)
{
	return position_or_null(fcinfo, search_forward(PG_GETARG_DATUM(0), 0, true));
}

BK_FUNCTION(bk_bitset_max)
{
	BkBitsetReader reader;

	bk_bitset_open(&reader, PG_GETARG_DATUM(0));
	return position_or_null(fcinfo, bk_bitset_read_last(&reader));
}

BK_FUNCTION(bk_bitset_run_ending_at)
{
	BkBitsetReader reader;
	int64 last = bk_bitset_position_arg(fcinfo, 1);
	int64 from = last;

	bk_bitset_open(&reader, PG_GETARG_DATUM(0));
	if ((Size) last / 8 >= reader.size)
		PG_RETURN_INT64(0);
	for (int64 length = FIRST_SEARCH_BYTES; from >= 0; length *= SEARCH_GROWTH)
	{
		int64 offset = Max(from / 8 + 1 - length, 0);
		BkBits bits = bk_bitset_read(&reader, offset, from / 8 + 1 - offset);
		int64 gap = bk_bits_previous_clear(bits, from - offset * 8);

		if (gap != BK_NO_POSITION)
			PG_RETURN_INT64(last - (offset * 8 + gap));
		from = offset * 8 - 1;
	}
	PG_RETURN_INT64(last + 1);
}

BK_FUNCTION(bk_bitset_longest_run)
{
	PG_RETURN_INT64(bk_bits_longest_run(bk_bitset_read_all(PG_GETARG_DATUM(0))));
}
