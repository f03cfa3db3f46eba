/* Bitsets to and from other kinds of bitmap. */
#include "prelude.h"

#include "utils/varbit.h"

#include "bitset/datum.h"
#include "roaring/sql/dense.h"

/* From bytes whose highest bit comes first. */
static Datum
from_mirrored(BkBits mirrored)
{
	BkExpandedBitset *result = bk_bitset_result();

	mirrored = bk_bits_trim(mirrored);
	if (mirrored.size > 0)
		bk_bitset_check_storable(bk_bits_end(mirrored) - 1 -
									 pg_rightmost_one_pos32(mirrored.bytes[mirrored.size - 1]),
								 NULL);
	bk_bits_mirror(bk_bitset_allocate(&result->set, mirrored.size), mirrored);
	return bk_result_datum(result);
}

/* The bits of argument 0, once its highest member is known to suit the other type. */
static BkBits
read_for_cast(FunctionCallInfo fcinfo, const char *type_name, int64 limit)
{
	BkBitsetReader reader;

	bk_bitset_open(&reader, PG_GETARG_DATUM(0));
	if ((int64) reader.size * 8 - 1 > limit && bk_bitset_read_last(&reader) > limit)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("bitset position " INT64_FORMAT " is out of range for type %s",
					   bk_bitset_read_last(&reader), type_name),
				errdetail("That type holds positions up to " INT64_FORMAT ".", limit),
				errhint("Cast to roaringbitmap64 instead."));
	return bk_bitset_read(&reader, 0, SIZE_MAX);
}

BK_FUNCTION(bk_bitset_from_redis)
{
	BkReader reader;

	bk_reader_open(&reader, PG_GETARG_DATUM(0));
	return from_mirrored((BkBits){(const uint8 *) bk_reader_whole(&reader), reader.size});
}

BK_FUNCTION(bk_bitset_to_redis)
{
	BkBits bits = bk_bitset_read_all(PG_GETARG_DATUM(0));
	bytea *string = bk_value_alloc("bytea", bits.size);

	bk_bits_mirror((uint8 *) VARDATA(string), bits);
	PG_RETURN_BYTEA_P(string);
}

BK_FUNCTION(bk_bitset_from_bytes)
{
	BkReader reader;

	bk_reader_open(&reader, PG_GETARG_DATUM(0));

	BkBits bits = bk_bits_trim((BkBits){(const uint8 *) bk_reader_whole(&reader), reader.size});

	if (bits.size > 0)
		bk_bitset_check_storable(bk_bits_last(bits), NULL);
	PG_RETURN_BYTEA_P(bk_bitset_flatten(bits));
}

BK_FUNCTION(bk_bitset_to_bytes)
{
	BkBits bits = bk_bitset_read_all(PG_GETARG_DATUM(0));
	bytea *bytes = bk_value_alloc("bytea", bits.size);

	bk_copy_bytes(VARDATA(bytes), bits.bytes, bits.size);
	PG_RETURN_BYTEA_P(bytes);
}

BK_FUNCTION(bk_bitset_from_varbit)
{
	VarBit *string = PG_GETARG_VARBIT_P(0);

	return from_mirrored((BkBits){VARBITS(string), VARBITBYTES(string)});
}

BK_FUNCTION(bk_bitset_to_varbit)
{
	BkBits bits = read_for_cast(fcinfo, "bit varying", VARBITMAXLEN - 1);
	int length = (int) bk_bits_last(bits) + 1;
	VarBit *string = palloc(VARBITTOTALLEN(length));

	SET_VARSIZE(string, VARBITTOTALLEN(length));
	VARBITLEN(string) = length;
	bk_bits_mirror(VARBITS(string), bits);
	PG_RETURN_VARBIT_P(string);
}

static Datum
from_roaring(Datum bitmap, BkWidth width)
{
	BkExpandedBitset *result = bk_bitset_result();
	int64 last = bk_roaring_last_bit(bitmap, width);

	if (last >= 0)
	{
		Size size = last / 8 + 1;

		bk_bitset_check_storable(last, NULL);
		bk_roaring_to_bits(bitmap, width, (char *) bk_bitset_allocate(&result->set, size), size);
	}
	return bk_result_datum(result);
}

static Datum
to_roaring(FunctionCallInfo fcinfo, BkWidth width, int64 limit)
{
	BkBits bits = read_for_cast(fcinfo, bk_width_type_name(width), limit);

	return bk_roaring_from_bits((const char *) bits.bytes, bits.size, width);
}

BK_FUNCTION(bk_bitset_from_roaringbitmap)
{
	return from_roaring(PG_GETARG_DATUM(0), BK_WIDTH_32);
}

BK_FUNCTION(bk_bitset_from_roaringbitmap64)
{
	return from_roaring(PG_GETARG_DATUM(0), BK_WIDTH_64);
}

BK_FUNCTION(bk_bitset_to_roaringbitmap)
{
	return to_roaring(fcinfo, BK_WIDTH_32, PG_INT32_MAX);
}

BK_FUNCTION(bk_bitset_to_roaringbitmap64)
{
	return to_roaring(fcinfo, BK_WIDTH_64, PG_INT64_MAX);
}
