/*
 * Naming the format of bytes that were given to the wrong reader.
 *
 * The result is only ever a hint. Short values are valid in several formats with different members:
 * \x0100000000 is {0} in Doris and the empty set in CRoaring.
 */
#include "prelude.h"

#include "interchange/formats.h"
#include "interchange/recognize.h"

static const char *
importer(BkWidth width)
{
	return width == BK_WIDTH_32 ? "rb_import" : "rb64_import";
}

/* Whether that importer takes the bytes, or has something to say about this very format. */
static bool
suits(const BkBitmapFormat *format, const char *data, Size size, BkWidth width)
{
	BkImport in = {data, size, .width = width, .check_only = true};

	return (bk_bitmap_format_read(format, &in) || in.has_magic) &&
		   in.greatest <= bk_width_last_member(width);
}

const char *
bk_recognize_bitmap(const char *data, Size size, BkWidth width)
{
	BkWidth other = width == BK_WIDTH_32 ? BK_WIDTH_64 : BK_WIDTH_32;
	StringInfoData hint;

	if (suits(BK_PORTABLE_FORMAT, data, size, other))
		return psprintf("The bytes look like a %s. Cast them to that type, or call "
						"%s(bytes, 'portable').",
						bk_width_type_name(other), importer(other));

	initStringInfo(&hint);
	for (const BkBitmapFormat *format = BK_PORTABLE_FORMAT + 1; format->name != NULL; format++)
	{
		bool suits_own = suits(format, data, size, width);
		bool suits_other = suits(format, data, size, other);

		if (!suits_own && !suits_other)
			continue;
		appendStringInfo(&hint, "%s like format %s: call %s(bytes, '%s')",
						 hint.len == 0 ? "The bytes look" : " They also look", format->name,
						 importer(suits_own ? width : other), format->name);
		if (suits_own && suits_other)
			appendStringInfo(&hint, " or %s", importer(other));
		appendStringInfoChar(&hint, '.');
	}
	return hint.len > 0 ? hint.data : NULL;
}
