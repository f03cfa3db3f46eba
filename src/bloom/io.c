/* Text and binary forms of bloom and counting_bloom, and their casts. */
#include "prelude.h"

#include "libpq/pqformat.h"

#include "bloom/cells.h"
#include "bloom/filter.h"
#include "common/value.h"

static Datum
from_text(FunctionCallInfo fcinfo, BkBloomKind kind)
{
	bytea *value = bk_hex_in(PG_GETARG_CSTRING(0), bk_bloom_type_name(kind),
							 ERRCODE_INVALID_TEXT_REPRESENTATION, fcinfo->context);

	if (value == NULL)
		PG_RETURN_NULL();

	const char *fault = bk_bloom_fault(VARDATA(value), VARSIZE(value) - VARHDRSZ, kind);

	if (fault != NULL)
		ereturn(fcinfo->context, (Datum) 0, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("invalid %s value", bk_bloom_type_name(kind)), errdetail("%s", fault));
	PG_RETURN_BYTEA_P(value);
}

static Datum
from_bytes(const char *data, Size size, BkBloomKind kind)
{
	const char *fault = bk_bloom_fault(data, size, kind);
	BkBloomShape shape;

	if (fault != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("invalid %s value", bk_bloom_type_name(kind)), errdetail("%s", fault));
	memcpy(&shape, data, sizeof(shape));
	PG_RETURN_BYTEA_P(bk_bloom_make(&shape, (const uint8 *) data + BK_BLOOM_HEADER_BYTES));
}

static Datum
from_message(FunctionCallInfo fcinfo, BkBloomKind kind)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int size = message->len - message->cursor;

	return from_bytes(pq_getmsgbytes(message, size), size, kind);
}

static Datum
from_bytea(FunctionCallInfo fcinfo, BkBloomKind kind)
{
	BkReader reader;

	bk_reader_open(&reader, PG_GETARG_DATUM(0));
	bk_check_size(bk_bloom_type_name(kind), (double) reader.size, NULL, NULL);
	return from_bytes(bk_reader_whole(&reader), reader.size, kind);
}

BK_FUNCTION(bk_bloom_in)
{
	return from_text(fcinfo, BK_BLOOM_PLAIN);
}

BK_FUNCTION(bk_counting_bloom_in)
{
	return from_text(fcinfo, BK_BLOOM_COUNTING);
}

BK_FUNCTION(bk_bloom_recv)
{
	return from_message(fcinfo, BK_BLOOM_PLAIN);
}

BK_FUNCTION(bk_counting_bloom_recv)
{
	return from_message(fcinfo, BK_BLOOM_COUNTING);
}

BK_FUNCTION(bk_bloom_from_bytea)
{
	return from_bytea(fcinfo, BK_BLOOM_PLAIN);
}

BK_FUNCTION(bk_counting_bloom_from_bytea)
{
	return from_bytea(fcinfo, BK_BLOOM_COUNTING);
}

BK_FUNCTION(bk_bloom_out)
{
	BkReader reader;

	bk_reader_open(&reader, PG_GETARG_DATUM(0));
	PG_RETURN_CSTRING(bk_hex_out(bk_reader_whole(&reader), reader.size));
}

BK_FUNCTION(bk_bloom_send)
{
	PG_RETURN_BYTEA_P(PG_GETARG_BYTEA_P_COPY(0));
}

BK_FUNCTION(bk_bloom_from_counting)
{
	BkBloomShape shape;
	const uint8 *counters = bk_bloom_read(PG_GETARG_DATUM(0), &shape);

	shape.kind = BK_BLOOM_PLAIN;

	bytea *result = bk_bloom_alloc(&shape);

	bk_bloom_counters_to_bits(bk_bloom_cells(result), counters, shape.blocks);
	PG_RETURN_BYTEA_P(result);
}
