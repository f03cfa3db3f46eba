/* The BITMAP values of Apache Doris and of StarRocks, which began as a fork of it. */
#include "prelude.h"

#include "interchange/formats.h"

/* The first byte. */
typedef enum Variant
{
	EMPTY = 0,
	SINGLE_32 = 1,
	PORTABLE_32 = 2,
	SINGLE_64 = 3,
	PORTABLE_64 = 4,
	SHORT_LIST = 5, /* Doris only */
	LIST = 10,
	CROARING_32 = 12,
	CROARING_64 = 13
} Variant;

void
bk_read_starrocks(BkImport *in)
{
	int variant = (int) bk_import_little_endian(in, 1);

	switch (variant)
	{
		case EMPTY:
			break;
		case SINGLE_32:
			bk_import_list(in, 1, 4, 0);
			break;
		case SINGLE_64:
			bk_import_list(in, 1, 8, 0);
			break;
		case LIST:
			bk_import_list(in, bk_import_little_endian(in, 4), 8, 0);
			break;
		case PORTABLE_32:
			bk_import_portable(in, 0);
			break;
		case CROARING_32:
			bk_read_croaring32(in, 0);
			break;
		case PORTABLE_64:
			bk_import_buckets(in, bk_import_varint(in), BK_KEYS_LITTLE_ENDIAN, bk_import_portable);
			break;
		case CROARING_64:
			bk_import_buckets(in, bk_import_varint(in), BK_KEYS_LITTLE_ENDIAN, bk_read_croaring32);
			break;
		default:
			bk_import_fail(in, "The first byte is %d, which is no known variant.", variant);
	}
}

void
bk_read_doris(BkImport *in)
{
	if (in->size == 0 || in->data[0] != SHORT_LIST)
	{
		bk_read_starrocks(in);
		return;
	}
	in->at++;
	bk_import_list(in, bk_import_little_endian(in, 1), 8, 0);
}

/* Writes only the five oldest variants, which both systems have. */
void
bk_write_doris(StringInfo out, const BkSet *set, pg_attribute_unused() BkWidth width)
{
	uint64 count = bk_set_count(set);
	uint64 greatest = bk_greatest_member(set);
	bool is_narrow = greatest <= PG_UINT32_MAX;

	if (count == 0)
		bk_export_little_endian(out, EMPTY, 1);
	else if (count == 1)
	{
		bk_export_little_endian(out, is_narrow ? SINGLE_32 : SINGLE_64, 1);
		bk_export_little_endian(out, greatest, is_narrow ? 4 : 8);
	}
	else if (is_narrow)
	{
		bk_export_little_endian(out, PORTABLE_32, 1);
		bk_export_portable(out, set, BK_WIDTH_32);
	}
	else
	{
		bk_export_little_endian(out, PORTABLE_64, 1);
		bk_export_varint(out, bk_count_buckets(set));
		bk_export_buckets(out, set, false);
	}
}
