/*
 * The deletion vectors of Delta Lake (PROTOCOL.md) and Apache Iceberg (the Puffin specification).
 *
 * A vector is a magic number and a portable 64-bit bitmap. In a file, both systems frame it with
 * its length and its CRC-32, which are big-endian.
 */
#include "prelude.h"

#include "libpq/pqformat.h"
#include "port/pg_bswap.h"
#include "utils/pg_crc.h"

#include "interchange/formats.h"

#define MAGIC 1681511377U
#define DELTA_FILE_VERSION 1
#define PUFFIN_MAGIC "PFA1"

/* Delta's older layout, which the inline example in its protocol still has. */
#define MAGIC_OF_ARRAY 1681511376U

#define BYTES_BETWEEN_INTERRUPTS ((Size) 1 << 20)

static uint32
checksum(const char *data, Size size)
{
	pg_crc32 crc;

	INIT_TRADITIONAL_CRC32(crc);
	for (Size at = 0; at < size; at += BYTES_BETWEEN_INTERRUPTS)
	{
		CHECK_FOR_INTERRUPTS();
		COMP_TRADITIONAL_CRC32(crc, data + at, Min(size - at, BYTES_BETWEEN_INTERRUPTS));
	}
	FIN_TRADITIONAL_CRC32(crc);
	return crc;
}

static void
read_vector(BkImport *in)
{
	if (bk_import_little_endian(in, 4) != MAGIC)
		bk_import_fail(in, "The magic number of a deletion vector is missing.");
	in->has_magic = in->fault == NULL;
	bk_read_portable64(in);
	if (in->greatest > PG_INT64_MAX)
		bk_import_fail(in, "A row position is negative.");
}

static uint32
read_array_number(BkImport *in, bool big_endian)
{
	return big_endian ? bk_import_big_endian32(in) : (uint32) bk_import_little_endian(in, 4);
}

/* The older layout has no keys: it lists every bucket from 0 up, each after its size. */
static void
read_array(BkImport *in)
{
	bool big_endian = bk_import_little_endian(in, 4) != MAGIC_OF_ARRAY;
	uint32 count = read_array_number(in, big_endian);

	in->has_magic = true;
	for (uint32 high = 0; high < count && in->fault == NULL; high++)
	{
		Size size = read_array_number(in, big_endian);
		Size start = in->at;

		CHECK_FOR_INTERRUPTS();
		bk_import_portable(in, high);
		if (in->at - start != size)
			bk_import_fail(in, "Bucket %u has %zu bytes, but its header says %zu.", high,
						   in->at - start, size);
	}
}

static uint32
peek(const BkImport *in, Size at)
{
	return at + 4 <= in->size ? bk_load32(in->data + at) : 0;
}

static bool
has_array_at(const BkImport *in, Size at)
{
	return peek(in, at) == MAGIC_OF_ARRAY || peek(in, at) == pg_bswap32(MAGIC_OF_ARRAY);
}

static bool
has_delta_vector_at(const BkImport *in, Size at)
{
	return peek(in, at) == MAGIC || has_array_at(in, at);
}

static void
read_delta_vector(BkImport *in)
{
	if (has_array_at(in, in->at))
		read_array(in);
	else
		read_vector(in);
}

static void
read_framed(BkImport *in, void (*read)(BkImport *in))
{
	Size size = bk_import_big_endian32(in);
	Size start = in->at;

	read(in);
	if (in->at - start != size)
		bk_import_fail(in, "The vector has %zu bytes, but its header says %zu.", in->at - start,
					   size);

	uint32 stated = bk_import_big_endian32(in);

	if (in->fault == NULL && stated != checksum(in->data + start, size))
		bk_import_fail(in, "The checksum does not match the vector's bytes.");
}

/* Where the magic number lies tells an inline vector, a framed one and a whole file apart. */
void
bk_read_delta(BkImport *in)
{
	if (has_delta_vector_at(in, 0))
	{
		read_delta_vector(in);
		return;
	}
	if (has_delta_vector_at(in, 5) && in->data[0] == DELTA_FILE_VERSION)
		in->at++;
	read_framed(in, read_delta_vector);
	if (in->fault == NULL && has_delta_vector_at(in, in->at + 4))
	{
		bk_import_fail(in, "There is more than one deletion vector.");
		in->hint = "Cut one out by its descriptor: substr(bytes, offset + 1, sizeInBytes + 8).";
	}
}

void
bk_read_iceberg(BkImport *in)
{
	if (peek(in, 0) != bk_load32(PUFFIN_MAGIC))
	{
		read_framed(in, read_vector);
		return;
	}
	bk_import_fail(in, "This is a whole Puffin file, not one of its blobs.");
	in->has_magic = true;
	in->hint = "Cut one out by its manifest entry: "
			   "substr(bytes, content_offset + 1, content_size_in_bytes).";
}

void
bk_write_deletion_vector(StringInfo out, const BkSet *set, pg_attribute_unused() BkWidth width)
{
	if (bk_greatest_member(set) > PG_INT64_MAX)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("value " INT64_FORMAT " is out of range for a deletion vector",
					   (int64) bk_greatest_member(set)),
				errdetail("Row positions cannot be negative."));

	int start = out->len + 4;

	pq_sendint32(out, 0);
	bk_export_little_endian(out, MAGIC, 4);
	bk_export_portable(out, set, BK_WIDTH_64);

	uint32 size = out->len - start;

	bk_store32(out->data + start - 4, pg_bswap32(size));
	pq_sendint32(out, checksum(out->data + start, size));
}
