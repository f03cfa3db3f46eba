/* Text and binary input and output of bitsets. */
#include "prelude.h"

#include "libpq/pqformat.h"

#include "bitset/datum.h"

BK_FUNCTION(bk_bitset_in)
{
	PG_RETURN_BYTEA_P(bk_bitset_parse(PG_GETARG_CSTRING(0), fcinfo->context));
}

BK_FUNCTION(bk_bitset_out)
{
	BkReader reader;

	bk_reader_open(&reader, PG_GETARG_DATUM(0));
	PG_RETURN_CSTRING(bk_hex_out(bk_reader_whole(&reader), reader.size));
}

BK_FUNCTION(bk_bitset_recv)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int size = message->len - message->cursor;

	PG_RETURN_BYTEA_P(bk_bitset_validate(pq_getmsgbytes(message, size), size,
										 ERRCODE_INVALID_BINARY_REPRESENTATION, NULL));
}

BK_FUNCTION(bk_bitset_send)
{
	PG_RETURN_BYTEA_P(PG_GETARG_BYTEA_P_COPY(0));
}

BK_FUNCTION(bk_bitset_from_bytea)
{
	BkReader reader;

	bk_reader_open(&reader, PG_GETARG_DATUM(0));
	bk_check_size("bitset", (double) reader.size, NULL, NULL);
	PG_RETURN_BYTEA_P(bk_bitset_validate(bk_reader_whole(&reader), reader.size,
										 ERRCODE_INVALID_BINARY_REPRESENTATION, NULL));
}
