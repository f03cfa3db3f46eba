/* What the Roaring libraries write: the portable format, Java's 64-bit map, and CRoaring's own. */
#include "prelude.h"

#include "libpq/pqformat.h"

#include "interchange/formats.h"

#define CROARING_LIST 1
#define CROARING_PORTABLE 2

/* A key, a kind and a count of zero. */
#define CROARING_EMPTY_BUCKET_BYTES 9

void
bk_read_portable64(BkImport *in)
{
	bk_import_buckets(in, bk_import_little_endian(in, 8), BK_KEYS_LITTLE_ENDIAN,
					  bk_import_portable);
}

void
bk_read_portable(BkImport *in)
{
	if (in->width == BK_WIDTH_32)
		bk_import_portable(in, 0);
	else
		bk_read_portable64(in);
}

void
bk_read_java64(BkImport *in)
{
	int is_signed = (int) bk_import_little_endian(in, 1);

	if (is_signed > 1)
		bk_import_fail(in, "The first byte is %d, not 0 or 1.", is_signed);
	bk_import_buckets(in, bk_import_big_endian32(in),
					  is_signed ? BK_KEYS_BIG_ENDIAN_SIGNED : BK_KEYS_BIG_ENDIAN,
					  bk_import_portable);
}

/* In unsigned order, as a map that was made without arguments. */
void
bk_write_java64(StringInfo out, const BkSet *set, pg_attribute_unused() BkWidth width)
{
	pq_sendbyte(out, false);
	pq_sendint32(out, bk_count_buckets(set));
	bk_export_buckets(out, set, true);
}

void
bk_read_croaring32(BkImport *in, uint32 high)
{
	int kind = (int) bk_import_little_endian(in, 1);

	if (kind == CROARING_LIST)
		bk_import_list(in, bk_import_little_endian(in, 4), 4, high);
	else if (kind == CROARING_PORTABLE)
		bk_import_portable(in, high);
	else
		bk_import_fail(in, "Byte %zu is %d, not 1 or 2.", in->at - 1, kind);
}

/*
 * The 64-bit form starts with its number of buckets. Read as such a number, the start of a 32-bit
 * value is far more buckets than the value has room for, so the two cannot be confused.
 */
void
bk_read_croaring(BkImport *in)
{
	if (in->size >= 8 && bk_load64(in->data) <= in->size / CROARING_EMPTY_BUCKET_BYTES)
		bk_import_buckets(in, bk_import_little_endian(in, 8), BK_KEYS_LITTLE_ENDIAN,
						  bk_read_croaring32);
	else
		bk_read_croaring32(in, 0);
}
