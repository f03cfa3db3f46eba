/* The list of formats, and what holds for reading any of them. */
#include "prelude.h"

#include "common/value.h"
#include "interchange/formats.h"

const BkBitmapFormat bk_bitmap_formats[] = {
	{"portable", bk_read_portable, bk_export_portable},
	{"clickhouse", bk_read_clickhouse, bk_write_clickhouse},
	{"doris", bk_read_doris, bk_write_doris},
	{"starrocks", bk_read_starrocks, bk_write_doris},
	{"java64", bk_read_java64, bk_write_java64},
	{"croaring", bk_read_croaring, NULL},
	{"delta", bk_read_delta, bk_write_deletion_vector},
	{"iceberg", bk_read_iceberg, bk_write_deletion_vector},
	{0},
};

const BkBitmapFormat *
bk_bitmap_format_named(const char *name)
{
	StringInfoData names;

	for (const BkBitmapFormat *format = bk_bitmap_formats; format->name != NULL; format++)
		if (bk_is_word(name, format->name))
			return format;

	initStringInfo(&names);
	for (const BkBitmapFormat *format = bk_bitmap_formats; format->name != NULL; format++)
		appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "", format->name);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown bitmap format \"%s\"", name),
			errhint("The formats are %s.", names.data));
}

static bool
is_line_end(const char *data, Size size)
{
	return (size == 1 && data[0] == '\n') || (size == 2 && memcmp(data, "\r\n", 2) == 0);
}

bool
bk_bitmap_format_read(const BkBitmapFormat *format, BkImport *in)
{
	format->read(in);

	/* Bytes left over are how a second value, or members of another width, show themselves. */
	if (in->fault == NULL && bk_import_left(in) > 0)
	{
		bk_import_fail(in, "The value ends after %zu bytes, but there are %zu.", in->at, in->size);
		if (is_line_end(in->data + in->at, bk_import_left(in)))
			in->hint = "A line end follows the value. Save the bytes without it.";
	}
	return in->fault == NULL;
}
