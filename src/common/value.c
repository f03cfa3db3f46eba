/* Making flat values within the size limit, and their hex text. */
#include "prelude.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "common/value.h"

#define WHITE_SPACE " \t\n\r\f\v"

/* Bytes are converted and copied in pieces of these sizes, with a check for interrupts between
 * them. */
#define HEX_PIECE ((Size) 1 << 20)
#define COPY_PIECE ((Size) 8 << 20)

bool
bk_check_size(const char *type_name, double bytes, const char *hint, Node *escontext)
{
	if (bytes > (double) BK_MAX_VALUE_BYTES)
		ereturn(escontext, false, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("%s value is too large", type_name),
				errdetail("It needs %.0f bytes, and the limit is " UINT64_FORMAT " (500 MiB).",
						  bytes, BK_MAX_VALUE_BYTES),
				hint ? errhint("%s", hint) : 0);
	return true;
}

bytea *
bk_value_alloc(const char *type_name, uint64 bytes)
{
	bk_check_size(type_name, (double) bytes, NULL, NULL);

	bytea *value = palloc(VARHDRSZ + bytes);

	SET_VARSIZE(value, VARHDRSZ + bytes);
	return value;
}

void
bk_copy_bytes(void *into, const void *from, Size size)
{
	for (Size at = 0; at < size; at += COPY_PIECE)
	{
		Size piece = Min(COPY_PIECE, size - at);

		CHECK_FOR_INTERRUPTS();
		if (from != NULL)
			memcpy((char *) into + at, (const char *) from + at, piece);
		else
			memset((char *) into + at, 0, piece);
	}
}

Datum
bk_copy_varlena(Datum value)
{
	const struct varlena *from = (struct varlena *) DatumGetPointer(value);

	if (VARATT_IS_EXTERNAL(from))
		return datumCopy(value, false, -1);

	void *copy = palloc(VARSIZE_ANY(from));

	bk_copy_bytes(copy, from, VARSIZE_ANY(from));
	return PointerGetDatum(copy);
}

char *
bk_hex_out(const char *data, Size size)
{
	char *text = palloc(2 * size + 3);
	char *end = stpcpy(text, "\\x");

	for (Size done = 0; done < size; done += HEX_PIECE)
	{
		CHECK_FOR_INTERRUPTS();
		end += hex_encode(data + done, Min(HEX_PIECE, size - done), end);
	}
	*end = '\0';
	return text;
}

const char *
bk_skip_space(const char *text)
{
	return text + strspn(text, WHITE_SPACE);
}

bool
bk_is_word(const char *text, const char *word)
{
	const char *start = bk_skip_space(text);
	Size length = strlen(word);

	return pg_strncasecmp(start, word, length) == 0 && *bk_skip_space(start + length) == '\0';
}

static bytea *
bad_hex(const char *type_name, int sqlstate, const char *reason, Node *escontext)
{
	ereturn(escontext, NULL, errcode(sqlstate),
			errmsg("invalid input syntax for type %s", type_name), errdetail("%s", reason));
}

bytea *
bk_hex_in(const char *text, const char *type_name, int sqlstate, Node *escontext)
{
	text = bk_skip_space(text);
	if (text[0] != '\\' || text[1] != 'x')
		return bad_hex(type_name, sqlstate, "Hex input starts with \"\\x\".", escontext);

	bytea *value = palloc(VARHDRSZ + strlen(text) / 2);
	Size size = 0;

	/* hex_decode() sees only whole bytes of digits, as its own errors are not soft before 16. */
	for (text = bk_skip_space(text + 2); *text != '\0'; text = bk_skip_space(text))
	{
		Size digits = strspn(text, "0123456789abcdefABCDEF");

		if (text[digits] != '\0' && strchr(WHITE_SPACE, text[digits]) == NULL)
			return bad_hex(
				type_name, sqlstate,
				psprintf("\"%.*s\" is not a hex digit.", pg_mblen(text + digits), text + digits),
				escontext);
		if (digits % 2 != 0)
			return bad_hex(type_name, sqlstate, "The number of hex digits is odd.", escontext);
		if (!bk_check_size(type_name, (double) size + (double) digits / 2, NULL, escontext))
			return NULL;
		for (Size done = 0; done < digits; done += HEX_PIECE)
		{
			CHECK_FOR_INTERRUPTS();
			size += hex_decode(text + done, Min(HEX_PIECE, digits - done), VARDATA(value) + size);
		}
		text += digits;
	}
	SET_VARSIZE(value, VARHDRSZ + size);
	return value;
}

Datum
bk_numeric_of(int128 number)
{
	const int64 radix = INT64CONST(1000000000000000000);

	if (number == (int64) number)
		return NumericGetDatum(int64_to_numeric((int64) number));
	return DirectFunctionCall2(
		numeric_add,
		DirectFunctionCall2(numeric_mul, bk_numeric_of(number / radix), bk_numeric_of(radix)),
		bk_numeric_of(number % radix));
}
