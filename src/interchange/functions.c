/* rb_import and rb_export. */
#include "prelude.h"

#include "utils/builtins.h"

#include "common/value.h"
#include "interchange/formats.h"
#include "interchange/recognize.h"
#include "roaring/format/format.h"
#include "roaring/sql/datum.h"
#include "roaring/sql/io.h"

/* These formats start with a small number, so their hex or base64 starts with a digit or a letter.
 */
static bool
looks_like_text(const BkImport *in)
{
	return in->size > 0 && !IS_HIGHBIT_SET(in->data[0]) && isalnum((unsigned char) in->data[0]);
}

/* The way out of a fault, or NULL. */
static const char *
hint_for(const BkImport *in)
{
	BkImport portable = {in->data, in->size, .width = in->width, .check_only = true};

	if (in->hint != NULL || in->has_magic)
		return in->hint;
	if (bk_bitmap_format_read(BK_PORTABLE_FORMAT, &portable))
		return psprintf("The bytes look like format portable: cast them to %s.",
						bk_width_type_name(in->width));

	const char *other_format = bk_recognize_bitmap(in->data, in->size, in->width);

	if (other_format == NULL && looks_like_text(in))
		return "If this is base64 or hex text, pass it through decode() first.";
	return other_format;
}

static void
report_fault(const BkBitmapFormat *format, const BkImport *in)
{
	const char *hint = hint_for(in);

	ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
			errmsg("invalid bitmap in format \"%s\"", format->name), errdetail("%s", in->fault),
			hint != NULL ? errhint("%s", hint) : 0);
}

static BkSet
read_foreign(const BkBitmapFormat *format, const char *data, Size size, BkWidth width)
{
	BkImport in = {data, size, .width = width};

	if (!bk_bitmap_format_read(format, &in))
		report_fault(format, &in);
	if (in.greatest > bk_width_last_member(width))
		ereport(
			ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("value " UINT64_FORMAT " is out of range for type roaringbitmap", in.greatest),
			errhint("Call rb64_import, which returns a roaringbitmap64."));
	return bk_import_set(&in);
}

BK_ROARING_FUNCTION(bk_rb_import, bk_rb64_import)
{
	const BkBitmapFormat *format = bk_bitmap_format_named(text_to_cstring(PG_GETARG_TEXT_PP(1)));
	bytea *bytes = PG_GETARG_BYTEA_PP(0);
	const char *data = VARDATA_ANY(bytes);
	Size size = VARSIZE_ANY_EXHDR(bytes);
	BkSet set;

	/* The portable format is the cast, with its errors and the faults that it repairs. */
	if (format == BK_PORTABLE_FORMAT)
		bk_roaring_validate(data, size, width, false, &set, NULL);
	else
		set = read_foreign(format, data, size, width);
	PG_RETURN_POINTER(bk_set_flatten(&set, width, BK_FORMS_UNCHANGED));
}

BK_ROARING_FUNCTION(bk_rb_export, bk_rb64_export)
{
	const BkBitmapFormat *format = bk_bitmap_format_named(text_to_cstring(PG_GETARG_TEXT_PP(1)));

	if (format->write == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("bitmap format \"%s\" can be imported but not exported", format->name),
				errhint("Export as portable, which every Roaring library reads."));

	/* Flattening first gives an operator's result the same bytes as its stored copy. */
	bytea *flat = PG_GETARG_BYTEA_PP(0);
	BkSet set = bk_view_stored(VARDATA_ANY(flat), VARSIZE_ANY_EXHDR(flat), width);
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoSpaces(&out, VARHDRSZ);
	format->write(&out, &set, width);
	bk_check_size("bytea", out.len - VARHDRSZ, NULL, NULL);
	SET_VARSIZE(out.data, out.len);
	PG_RETURN_BYTEA_P(out.data);
}
