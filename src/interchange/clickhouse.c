/* The state of ClickHouse's groupBitmap: a short list of members, or a portable bitmap. */
#include "prelude.h"

#include "interchange/formats.h"
#include "roaring/format/format.h"

#define KIND_LIST 0
#define KIND_BITMAP 1
#define LONGEST_LIST 32

static int
member_bytes(BkWidth width)
{
	return width == BK_WIDTH_32 ? 4 : 8;
}

void
bk_read_clickhouse(BkImport *in)
{
	int kind = (int) bk_import_little_endian(in, 1);

	if (kind != KIND_LIST && kind != KIND_BITMAP)
		bk_import_fail(in, "The first byte is %d, not 0 or 1.", kind);

	uint64 length = bk_import_varint(in);

	if (kind == KIND_LIST)
	{
		if (length > LONGEST_LIST)
			bk_import_fail(in, "A small set has at most %d members, not " UINT64_FORMAT ".",
						   LONGEST_LIST, length);
		bk_import_list(in, length, member_bytes(in->width), 0);
		return;
	}

	Size start = in->at;

	bk_read_portable(in);
	if (in->at - start != length)
		bk_import_fail(in, "The bitmap has %zu bytes, but its header says " UINT64_FORMAT ".",
					   in->at - start, length);
}

void
bk_write_clickhouse(StringInfo out, const BkSet *set, BkWidth width)
{
	uint64 count = bk_set_count(set);

	if (count > LONGEST_LIST)
	{
		bk_export_little_endian(out, KIND_BITMAP, 1);
		bk_export_varint(out, bk_set_measure(set, width, BK_FORMS_UNCHANGED));
		bk_export_portable(out, set, width);
		return;
	}

	BkMemberCursor cursor = {.set = set};
	uint64 member;

	bk_export_little_endian(out, KIND_LIST, 1);
	bk_export_varint(out, count);
	while (bk_next_member(&cursor, &member))
		bk_export_little_endian(out, member, member_bytes(width));
}
