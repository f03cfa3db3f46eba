/* bloom_import() and bloom_export(). */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "bloom/filter.h"
#include "bloom/formats.h"
#include "common/value.h"

static const BkBloomFormat *
format_argument(FunctionCallInfo fcinfo)
{
	return bk_bloom_format_named(text_to_cstring(PG_GETARG_TEXT_PP(1)));
}

/* Neither format records how its keys were encoded, so the caller has to say. */
static void
set_key_type(BkBloomShape *shape, const BkBloomFormat *format, Oid type)
{
	Oid base_type = get_typtype(type) == TYPTYPE_DOMAIN ? getBaseType(type) : type;

	shape->key_type = bk_bloom_key_type_of(base_type);

	/* Parquet keeps a smallint as INT32. Guava has no funnel for it, nor for a UUID. */
	if (shape->key_type == BK_KEY_NONE ||
		(!bk_bloom_is_parquet(shape) && (base_type == INT2OID || base_type == UUIDOID)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot import a %s filter with keys of type %s", format->name,
					   format_type_extended(type, -1, FORMAT_TYPE_ALLOW_INVALID)),
				errhint("Give %s.", format->key_types));
	if (base_type == INT2OID || base_type == INT4OID)
		shape->hash = bk_bloom_is_parquet(shape)     ? BK_BLOOM_PARQUET_INT32
					  : bk_bloom_is_old_guava(shape) ? BK_BLOOM_OLD_GUAVA_INT32
													 : BK_BLOOM_GUAVA_INT32;
}

static void
report_fault(const BkBloomFormat *format, const char *fault, const uint8 *data, Size size)
{
	const BkBloomFormat *likely_format = bk_bloom_recognize_format(data, size);
	bool is_bloom = bk_bloom_fault((const char *) data, size, BK_BLOOM_PLAIN) == NULL;

	ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
			errmsg("invalid bloom filter in format \"%s\"", format->name), errdetail("%s", fault),
			likely_format != NULL ? bk_bloom_format_hint(likely_format)
			: is_bloom ? errhint("The bytes are those of a bloom value: cast them to it.")
					   : 0);
}

BK_FUNCTION(bk_bloom_import)
{
	const BkBloomFormat *format = format_argument(fcinfo);
	const bytea *bytes = PG_GETARG_BYTEA_PP(0);
	const uint8 *data = (const uint8 *) VARDATA_ANY(bytes);
	Size size = VARSIZE_ANY_EXHDR(bytes);
	BkBloomShape shape = {.version = BK_BLOOM_VERSION, .kind = BK_BLOOM_PLAIN};
	const char *fault = format->read_header(data, size, &shape);

	if (fault != NULL)
		report_fault(format, fault, data, size);
	set_key_type(&shape, format, PG_GETARG_OID(2));
	bk_check_size("bloom", (double) bk_bloom_value_bytes(&shape), NULL, NULL);
	Assert(bk_bloom_shape_fault(&shape, BK_BLOOM_PLAIN) == NULL);

	bytea *value = bk_bloom_alloc(&shape);

	bk_bloom_format_copy(format, &shape, bk_bloom_cells(value),
						 data + size - bk_bloom_cell_bytes(&shape));
	PG_RETURN_BYTEA_P(value);
}

BK_FUNCTION(bk_bloom_export)
{
	const BkBloomFormat *format = format_argument(fcinfo);
	BkBloomShape shape;
	const uint8 *cells = bk_bloom_read(PG_GETARG_DATUM(0), &shape);
	StringInfoData header;

	if (strcmp(bk_bloom_maker(&shape), format->name) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot export a %s bloom filter in format \"%s\"", bk_bloom_maker(&shape),
					   format->name),
				errdetail("The two hash keys differently, and a filter does not keep its keys."),
				errhint("Import an empty %s filter, and add the keys to that.", format->name));
	initStringInfo(&header);
	format->write_header(&header, &shape);

	bytea *bytes = bk_value_alloc("bytea", header.len + bk_bloom_cell_bytes(&shape));

	memcpy(VARDATA(bytes), header.data, header.len);
	bk_bloom_format_copy(format, &shape, (uint8 *) VARDATA(bytes) + header.len, cells);
	PG_RETURN_BYTEA_P(bytes);
}
