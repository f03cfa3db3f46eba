/* The ways that a sketch enters and leaves the database. Every way in validates. */
#include "prelude.h"

#include "access/detoast.h"
#include "lib/stringinfo.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "common/io.h"
#include "common/value.h"
#include "hll/datum.h"
#include "hll/redis.h"
#include "hll/settings.h"

/* The largest sketch has 393,219 bytes, and the longest way to write a byte takes four. */
#define MAX_INPUT_BYTES ((Size) 2 << 20)

/* Spares decoding or fetching what cannot be a sketch. */
static bool
check_input_size(Size size, Node *escontext)
{
	if (size > MAX_INPUT_BYTES)
		ereturn(escontext, false, errcode(ERRCODE_DATA_EXCEPTION), errmsg("invalid hll value"),
				errdetail("No sketch takes more than %zu bytes to write.", MAX_INPUT_BYTES));
	return true;
}

static bool
check_typmod(const BkHllShape *shape, int32 typmod, Node *escontext)
{
	if (typmod < 0 || (!bk_hll_is_native(shape) && bk_hll_typmod(shape) == typmod))
		return true;

	BkHllShape declared = bk_hll_typmod_shape(typmod);

	if (bk_hll_is_native(shape))
		ereturn(
			escontext, false, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("a native sketch does not fit type hll%s", bk_hll_parameters_text(&declared)),
			errdetail("A type modifier describes version-1 sketches."),
			errhint("Declare the column as plain hll."));
	ereturn(escontext, false, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("a sketch with parameters %s does not fit type hll%s",
				   bk_hll_parameters_text(shape), bk_hll_parameters_text(&declared)),
			errhint("Build it with the type's parameters, convert it with hll_fold, or declare the "
					"column as plain hll."));
}

/* A valid sketch keeps the bytes that it was given. */
static Datum
load(const BkInput *input, pg_attribute_unused() int variant)
{
	BkHllHeader header;

	if (!bk_hll_validate(input->data, input->size, &header, input->escontext) ||
		!check_typmod(&header.shape, input->typmod, input->escontext))
		return (Datum) 0;
	return bk_input_value(input);
}

static const BkValueType hll_type = {
	.name = "hll", .load = load, .bad_hex_sqlstate = ERRCODE_INVALID_PARAMETER_VALUE};

BK_FUNCTION(bk_hll_in)
{
	const char *text = PG_GETARG_CSTRING(0);

	if (!check_input_size(strnlen(text, MAX_INPUT_BYTES + 1), fcinfo->context))
		return (Datum) 0;
	if (pg_strncasecmp(bk_skip_space(text), "\\x", 2) == 0)
		return bk_value_in(fcinfo, &hll_type);

	/* Any other text is in bytea's escape format. */
	const bytea *bytes = (bytea *) DatumGetPointer(byteain(fcinfo));

	if (bytes == NULL)
		return (Datum) 0;

	BkInput input = {.data = VARDATA(bytes),
					 .size = VARSIZE(bytes) - VARHDRSZ,
					 .typmod = PG_GETARG_INT32(2),
					 .escontext = fcinfo->context};

	return load(&input, 0);
}

BK_FUNCTION(bk_hll_out)
{
	return bk_value_out(fcinfo);
}

BK_FUNCTION(bk_hll_recv)
{
	check_input_size(((StringInfo) PG_GETARG_POINTER(0))->len, NULL);
	return bk_value_recv(fcinfo, &hll_type);
}

/* Also hll_deserialize, whose result must outlast its argument, as this copy does. */
BK_FUNCTION(bk_hll_from_bytea)
{
	check_input_size(toast_raw_datum_size(PG_GETARG_DATUM(0)), NULL);
	return bk_value_from_bytea(fcinfo, &hll_type);
}

BK_FUNCTION(bk_hll_typmod_in)
{
	int count;
	int32 *modifiers = ArrayGetIntegerTypmods(PG_GETARG_ARRAYTYPE_P(0), &count);
	int64 given[BK_HLL_PARAMETERS];

	if (count > BK_HLL_PARAMETERS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("type hll takes at most %d modifiers, not %d", BK_HLL_PARAMETERS, count),
				errhint("They are log2m, regwidth, expthresh and sparseon."));
	for (int i = 0; i < count; i++)
		given[i] = modifiers[i];

	BkHllShape shape = bk_hll_shape_with_defaults(given, count);

	PG_RETURN_INT32(bk_hll_typmod(&shape));
}

BK_FUNCTION(bk_hll_typmod_out)
{
	BkHllShape shape = bk_hll_typmod_shape(PG_GETARG_INT32(0));

	PG_RETURN_CSTRING(PG_GETARG_INT32(0) < 0 ? pstrdup("") : bk_hll_parameters_text(&shape));
}

BK_FUNCTION(bk_hll_apply_typmod)
{
	BkHllShape shape = bk_hll_datum_shape(PG_GETARG_DATUM(0));

	check_typmod(&shape, PG_GETARG_INT32(1), NULL);
	PG_RETURN_DATUM(PG_GETARG_DATUM(0));
}

BK_FUNCTION(bk_hll_from_redis)
{
	check_input_size(toast_raw_datum_size(PG_GETARG_DATUM(0)), NULL);

	const bytea *string = PG_GETARG_BYTEA_PP(0);
	BkHll sketch = bk_hll_read_redis(VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));

	return bk_hll_flatten(&sketch);
}

BK_FUNCTION(bk_hll_to_redis)
{
	PG_RETURN_BYTEA_P(bk_hll_write_redis(bk_hll_from_datum(PG_GETARG_DATUM(0))));
}
