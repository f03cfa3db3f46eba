/* The bytes in which other programs keep Bloom filters. */
#include "prelude.h"

#include "libpq/pqformat.h"
#include "port/pg_bswap.h"

#include "bloom/cells.h"
#include "bloom/formats.h"
#include "common/value.h"

/*
 * Parquet's header is a Thrift struct in the compact protocol: the length of the bits as a zigzag
 * varint, then three unions that each have only one choice (split blocks, XXH64, no compression).
 */
#define PARQUET_LENGTH_FIELD 0x15
#define MAX_VARINT_BYTES 5
static const uint8 parquet_choices[] = {0x1c, 0x1c, 0, 0, 0x1c, 0x1c, 0, 0, 0x1c, 0x1c, 0, 0, 0};

/* Guava's is the strategy and the number of hashes in a byte each, then the number of words. */
#define GUAVA_HEADER_BYTES 6
#define GUAVA_STRATEGY_32 0
#define GUAVA_STRATEGY_64 1

static const char *
length_fault(Size present, uint64 declared)
{
	if (present == declared)
		return NULL;
	return psprintf("Its header calls for " UINT64_FORMAT " bytes of bits, and %zu follow it.",
					declared, present);
}

static const char *
read_parquet_header(const uint8 *data, Size size, BkBloomShape *shape)
{
	uint64 zigzag = 0;
	Size at = 1;

	if (size == 0 || data[0] != PARQUET_LENGTH_FIELD)
		return "It does not begin with the filter's Thrift header, at which the column's "
			   "bloom_filter_offset points.";
	do
	{
		if (at == size || at > MAX_VARINT_BYTES)
			return "Its header has no valid length.";
		zigzag |= (uint64) (data[at] & 0x7F) << 7 * (at - 1);
	} while (data[at++] & 0x80);
	if (data[at - 1] == 0 || zigzag % ((uint64) 2 * BK_PARQUET_BLOCK_BYTES) != 0)
		return "The length in its header is not a positive multiple of 32.";
	if (size - at < sizeof(parquet_choices))
		return "It ends inside its header.";
	if (memcmp(data + at, parquet_choices, sizeof(parquet_choices)) != 0)
		return "Its header names something other than split blocks, XXH64 and no compression.";

	shape->hash = BK_BLOOM_PARQUET;
	shape->hashes = BK_PARQUET_HASHES;
	shape->blocks = zigzag / 2 / BK_PARQUET_BLOCK_BYTES;
	return length_fault(size - at - sizeof(parquet_choices), zigzag / 2);
}

static void
write_parquet_header(StringInfo out, const BkBloomShape *shape)
{
	uint64 zigzag = 2 * bk_bloom_cell_bytes(shape);

	pq_sendbyte(out, PARQUET_LENGTH_FIELD);
	for (; zigzag >= 0x80; zigzag >>= 7)
		pq_sendbyte(out, (uint8) (zigzag | 0x80));
	pq_sendbyte(out, (uint8) zigzag);
	pq_sendbytes(out, (const char *) parquet_choices, sizeof(parquet_choices));
}

static const char *
read_guava_header(const uint8 *data, Size size, BkBloomShape *shape)
{
	if (size < GUAVA_HEADER_BYTES)
		return "It ends inside its header.";
	if (data[0] == 0xAC && data[1] == 0xED)
		return "It was written by Java's ObjectOutputStream, and not by BloomFilter.writeTo.";
	if (data[0] != GUAVA_STRATEGY_32 && data[0] != GUAVA_STRATEGY_64)
		return psprintf("Hashing strategy %d is unknown.", data[0]);

	shape->hash = data[0] == GUAVA_STRATEGY_32 ? BK_BLOOM_OLD_GUAVA : BK_BLOOM_GUAVA;
	shape->hashes = data[1];
	shape->blocks = pg_ntoh32(bk_load32(data + 2));
	if (shape->hashes == 0 || shape->blocks == 0)
		return "Its header calls for no hashes or no bits.";
	return length_fault(size - GUAVA_HEADER_BYTES, bk_bloom_cell_bytes(shape));
}

static void
write_guava_header(StringInfo out, const BkBloomShape *shape)
{
	pq_sendbyte(out, bk_bloom_is_old_guava(shape) ? GUAVA_STRATEGY_32 : GUAVA_STRATEGY_64);
	pq_sendbyte(out, (uint8) shape->hashes);
	pq_sendint32(out, (uint32) shape->blocks);
}

static const BkBloomFormat formats[] = {
	{"parquet", "integer for an INT32 column, bigint for INT64, and otherwise text, bytea or uuid",
	 false, read_parquet_header, write_parquet_header},
	{"guava",
	 "integer for integerFunnel, bigint for longFunnel, text for stringFunnel(UTF_8), or bytea for "
	 "the bytes that any other funnel writes",
	 true, read_guava_header, write_guava_header}};

const BkBloomFormat *
bk_bloom_format_named(const char *name)
{
	for (Size i = 0; i < lengthof(formats); i++)
		if (bk_is_word(name, formats[i].name))
			return &formats[i];
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown bloom filter format \"%s\"", name),
			errhint("The formats are parquet and guava."));
}

const BkBloomFormat *
bk_bloom_recognize_format(const uint8 *data, Size size)
{
	BkBloomShape shape = {.kind = BK_BLOOM_PLAIN};

	for (Size i = 0; i < lengthof(formats); i++)
		if (formats[i].read_header(data, size, &shape) == NULL)
			return &formats[i];
	return NULL;
}

int
bk_bloom_format_hint(const BkBloomFormat *format)
{
	return errhint("The bytes look like format %s: call bloom_import(bytes, '%s', key_type).",
				   format->name, format->name);
}

void
bk_bloom_format_copy(const BkBloomFormat *format, const BkBloomShape *shape, uint8 *to,
					 const uint8 *from)
{
	Size bytes = bk_bloom_cell_bytes(shape);

	if (!format->is_big_endian)
	{
		bk_bloom_copy_cells(shape, to, from);
		return;
	}
	for (Size at = 0; at < bytes; at += sizeof(uint64))
	{
		CHECK_FOR_INTERRUPTS();
		bk_store64(to + at, pg_bswap64(bk_load64(from + at)));
	}
}
