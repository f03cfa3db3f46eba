/* Text, binary and bytea input and output, for every type. */
#include "prelude.h"

#include "access/detoast.h"
#include "libpq/pqformat.h"

#include "common/io.h"
#include "common/value.h"

Datum
bk_input_value(const BkInput *input)
{
	bytea *value = input->copy;

	if (value == NULL)
	{
		value = palloc(VARHDRSZ + input->size);
		SET_VARSIZE(value, VARHDRSZ + input->size);
		bk_copy_bytes(VARDATA(value), input->data, input->size);
	}
	return PointerGetDatum(value);
}

/* Input and receive functions that take a type modifier take it third. */
static int32
typmod_argument(FunctionCallInfo fcinfo)
{
	bool declared = fcinfo->flinfo != NULL && fcinfo->flinfo->fn_nargs == 3;

	return declared && PG_NARGS() == 3 ? PG_GETARG_INT32(2) : -1;
}

Datum
bk_value_from_hex(const char *text, const BkValueType *type, int32 typmod, Node *escontext)
{
	int bad_hex =
		type->bad_hex_sqlstate != 0 ? type->bad_hex_sqlstate : ERRCODE_INVALID_TEXT_REPRESENTATION;
	bytea *bytes = bk_hex_in(text, type->name, bad_hex, escontext);

	if (bytes == NULL)
		return (Datum) 0;

	BkInput input = {.data = VARDATA(bytes),
					 .size = VARSIZE(bytes) - VARHDRSZ,
					 .from_text = true,
					 .sqlstate = ERRCODE_INVALID_TEXT_REPRESENTATION,
					 .typmod = typmod,
					 .escontext = escontext,
					 .copy = bytes};

	return type->load(&input, type->variant);
}

Datum
bk_value_in(FunctionCallInfo fcinfo, const BkValueType *type)
{
	const char *text = PG_GETARG_CSTRING(0);

	if (type->parse != NULL && strncmp(text, "\\x", 2) != 0)
		return type->parse(text, type->variant, fcinfo->context);
	return bk_value_from_hex(text, type, typmod_argument(fcinfo), fcinfo->context);
}

Datum
bk_value_recv(FunctionCallInfo fcinfo, const BkValueType *type)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int size = message->len - message->cursor;
	BkInput input = {.data = pq_getmsgbytes(message, size),
					 .size = size,
					 .sqlstate = ERRCODE_INVALID_BINARY_REPRESENTATION,
					 .typmod = typmod_argument(fcinfo)};

	bk_check_size(type->name, size, NULL, NULL);
	return type->load(&input, type->variant);
}

Datum
bk_value_from_bytea(FunctionCallInfo fcinfo, const BkValueType *type)
{
	Size size = toast_raw_datum_size(PG_GETARG_DATUM(0)) - VARHDRSZ;

	bk_check_size(type->name, (double) size, NULL, NULL);

	bytea *bytes = PG_GETARG_BYTEA_PP(0);
	bool was_fetched = PointerGetDatum(bytes) != PG_GETARG_DATUM(0) && !VARATT_IS_SHORT(bytes);
	BkInput input = {.data = VARDATA_ANY(bytes),
					 .size = size,
					 .sqlstate = ERRCODE_INVALID_BINARY_REPRESENTATION,
					 .typmod = -1,
					 .copy = was_fetched ? bytes : NULL};

	return type->load(&input, type->variant);
}

Datum
bk_value_out(FunctionCallInfo fcinfo)
{
	bytea *value = PG_GETARG_BYTEA_PP(0);
	char *text = bk_hex_out(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));

	PG_FREE_IF_COPY(value, 0);
	PG_RETURN_CSTRING(text);
}

Datum
bk_value_send(FunctionCallInfo fcinfo)
{
	bytea *value = PG_GETARG_BYTEA_P(0);

	/* The caller may free the result, so it cannot be the argument itself. */
	return PointerGetDatum(value) != PG_GETARG_DATUM(0) ? PointerGetDatum(value)
														: bk_copy_varlena(PG_GETARG_DATUM(0));
}
