/* A cursor over another system's bytes, which collects the members that it passes. */
#include "prelude.h"

#include <roaring/roaring.h>

#include "port/pg_bswap.h"

#include "interchange/import.h"
#include "roaring/format/format.h"

#define SIGN_BIT 0x80000000U
#define FAULT_BYTES 256

void
bk_import_fail(BkImport *in, const char *format, ...)
{
	if (in->fault != NULL)
		return;

	char *sentence = palloc(FAULT_BYTES);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, FAULT_BYTES, format, arguments);
	va_end(arguments);
	in->fault = sentence;
}

/* Consumes `count` items of `bytes` each. NULL after a fault. */
static const char *
take(BkImport *in, uint64 count, int bytes)
{
	if (count > bk_import_left(in) / bytes)
		bk_import_fail(in, "The value is truncated: it ends after %zu bytes.", in->size);
	if (in->fault != NULL)
		return NULL;
	in->at += count * bytes;
	return in->data + in->at - count * bytes;
}

uint64
bk_import_little_endian(BkImport *in, int bytes)
{
	const char *from = take(in, 1, bytes);
	uint64 number = 0;

	Assert(bytes <= (int) sizeof(number));
	if (from != NULL)
		memcpy(&number, from, bytes);
	return number;
}

uint32
bk_import_big_endian32(BkImport *in)
{
	return pg_bswap32((uint32) bk_import_little_endian(in, 4));
}

uint64
bk_import_varint(BkImport *in)
{
	uint64 number = 0;

	/* Nine bytes hold 63 bits, which is more than any count or size needs. */
	for (int shift = 0; shift < 63; shift += 7)
	{
		uint64 byte = bk_import_little_endian(in, 1);

		number |= (byte & 0x7F) << shift;
		if (byte < 0x80)
			return number;
	}
	bk_import_fail(in, "The number that ends at byte %zu is too long.", in->at);
	return 0;
}

void
bk_import_list(BkImport *in, uint64 count, int bytes, uint32 high)
{
	const char *from = take(in, count, bytes);

	if (from == NULL)
		return;
	if (in->listed == NULL && !in->check_only)
	{
		in->listed = palloc(sizeof(BkAccumulator));
		bk_accumulator_init(in->listed, BK_OR);
	}
	for (; count > 0; count--, from += bytes)
	{
		uint64 member = bytes == 4 ? (uint64) high << 32 | bk_load32(from) : bk_load64(from);

		CHECK_FOR_INTERRUPTS();
		in->greatest = Max(in->greatest, member);
		if (!in->check_only)
			bk_accumulator_add_member(in->listed, member);
	}
}

void
bk_import_portable(BkImport *in, uint32 high)
{
	if (in->fault != NULL)
		return;

	const char *start = in->data + in->at;
	Size size = roaring_bitmap_portable_deserialize_size(start, bk_import_left(in));
	BkFormatFault fault = {.reason = "It has no valid header."};
	BkSet view;

	/*
	 * The parser gets the exact size, or it would judge the bytes that follow. Where CRoaring finds
	 * no size it gives no reason either, so the parser is asked for one.
	 */
	if (!bk_view_input(start, size > 0 ? size : bk_import_left(in), BK_WIDTH_32, &view, &fault) ||
		size == 0)
	{
		bk_import_fail(in, "The bitmap that starts at byte %zu is invalid. %s", in->at,
					   fault.reason);
		return;
	}
	in->at += size;
	for (int64 i = 0; i < view.length; i++)
	{
		BkChunk chunk = view.chunks[i];

		chunk.key |= (uint64) high << 16;
		if (i == view.length - 1)
			in->greatest = Max(in->greatest, bk_chunk_extreme(&chunk, true));
		if (!in->check_only)
			bk_set_append(&in->chunks, chunk);
	}
	if (view.chunks != NULL)
		pfree(view.chunks);
}

/* Moves the chunks of negative members from the start to the end, where unsigned order has them. */
static void
order_unsigned(BkSet *set)
{
	BkSet ordered = {0};
	int64 negatives = 0;

	while (negatives < set->length && (set->chunks[negatives].key >> 16 & SIGN_BIT) != 0)
		negatives++;
	for (int64 i = 0; i < set->length; i++)
		bk_set_append(&ordered, set->chunks[(negatives + i) % set->length]);
	*set = ordered;
}

void
bk_import_buckets(BkImport *in, uint64 count, BkBucketKeys keys, BkBitmapReader read)
{
	uint32 bias = keys == BK_KEYS_BIG_ENDIAN_SIGNED ? SIGN_BIT : 0;
	int64 previous = -1;

	for (; count > 0 && in->fault == NULL; count--)
	{
		uint32 high = keys == BK_KEYS_LITTLE_ENDIAN ? (uint32) bk_import_little_endian(in, 4)
													: bk_import_big_endian32(in);

		CHECK_FOR_INTERRUPTS();
		if ((high ^ bias) <= previous)
			bk_import_fail(in, "The buckets do not ascend.");
		previous = high ^ bias;
		read(in, high);
	}
	if (keys == BK_KEYS_BIG_ENDIAN_SIGNED && in->fault == NULL)
		order_unsigned(&in->chunks);
}

BkSet
bk_import_set(BkImport *in)
{
	Assert(in->fault == NULL && !in->check_only);
	if (in->listed == NULL)
		return in->chunks;

	BkSet listed = bk_accumulator_view(in->listed);

	return in->chunks.length == 0 ? listed : bk_set_combine(BK_OR, &in->chunks, &listed);
}
