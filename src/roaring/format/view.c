/* Reading a whole value as a set that borrows its bytes, and validating input on the way. */
#include "prelude.h"

#include "roaring/format/format.h"

/* Bodies have no alignment. These processors load them as they are; elsewhere they are copied. */
#if (defined(__x86_64__) || defined(__aarch64__)) && !defined(BITKIT_COPY_UNALIGNED)
#define LOADS_UNALIGNED true
#else
#define LOADS_UNALIGNED false
#endif

/* The shortest bucket: its high bits, a cookie and a count of zero. */
#define EMPTY_BUCKET_BYTES 12

typedef struct Parser
{
	const char *data;
	Size size;
	Size at;
	bool check_members;
	BkSet *view;
	BkFormatFault *fault;
} Parser;

static const void *
loadable(const char *bytes, Size size, Size alignment)
{
	if (LOADS_UNALIGNED || (uintptr_t) bytes % alignment == 0)
		return bytes;
	return memcpy(palloc(size), bytes, size);
}

BkChunk
bk_view_body(uint64 key, uint8 form, uint32 count, const char *body)
{
	if (form == BK_ARRAY_CONTAINER)
		return bk_array_chunk(key, loadable(body, 2 * count, 2), (int) count);
	if (form == BK_BITSET_CONTAINER)
		return bk_bitset_chunk(key, loadable(body, BK_BITSET_BYTES, 8), (int) count);

	uint16 runs = bk_load16(body);

	return bk_run_chunk(key, loadable(body + 2, 4 * runs, 2), runs, (int) count);
}

static bool
fail(Parser *parser, bool in_framing, const char *reason)
{
	*parser->fault = (BkFormatFault){.reason = reason, .in_framing = in_framing};
	return false;
}

static bool
reaches(Parser *parser, Size end)
{
	return end <= parser->size ||
		   fail(parser, true,
				psprintf("The value is truncated: it has %zu bytes, and needs at least %zu.",
						 parser->size, end));
}

static bool
parse_header(Parser *parser, uint32 high, BkBucket *bucket)
{
	if (!reaches(parser, parser->at + 8))
		return false;

	uint32 cookie = bk_load32(parser->data + parser->at);
	bool has_runs = (uint16) cookie == BK_COOKIE_RUNS;
	uint32 length = has_runs ? (cookie >> 16) + 1 : bk_load32(parser->data + parser->at + 4);

	if (!has_runs && cookie != BK_COOKIE_NO_RUNS)
		return fail(
			parser, true,
			psprintf("The cookie at byte %zu is %u, not 12346 or 12347.", parser->at, cookie));
	if (length > BK_CHUNK_SPAN)
		return fail(parser, true, psprintf("%u containers are more than can exist.", length));
	*bucket = bk_bucket_layout(high, parser->at, length, has_runs);
	parser->at = bucket->bodies;
	return reaches(parser, bucket->bodies);
}

static bool
check_members(Parser *parser, BkChunk *chunk)
{
	const BkSet *view = parser->view;
	const char *reason = NULL;

	if (view->length > 0 && view->chunks[view->length - 1].key >= chunk->key)
		return fail(parser, false, "The keys of the containers do not ascend.");
	if (!bk_container_is_valid(BK_CONTAINER(chunk), &reason))
		return fail(
			parser, false,
			psprintf("The container with key %u is invalid: %s.", (uint16) chunk->key, reason));

	/* Writers are known to get this count wrong, so it is taken from the runs. */
	if (chunk->type == BK_RUN_CONTAINER)
		chunk->count = bk_container_count(&chunk->body.run, BK_RUN_CONTAINER);
	return true;
}

/* Walks the bodies in order. The offset table is not read: input is written out afresh. */
static bool
parse_bucket(Parser *parser, uint32 high)
{
	const char *data = parser->data;
	BkSet *view = parser->view;
	BkBucket bucket;

	if (!parse_header(parser, high, &bucket))
		return false;
	if (view->length + bucket.length > view->capacity)
		bk_set_reserve(view, 2 * view->length + bucket.length);

	for (uint32 i = 0; i < bucket.length; i++)
	{
		uint32 descriptor = bk_load32(data + bucket.descriptors + 4 * i);
		uint32 count = (descriptor >> 16) + 1;
		bool is_run = bucket.has_runs && (data[bucket.run_flags + i / 8] >> (i % 8) & 1);
		uint8 form = is_run ? BK_RUN_CONTAINER : bk_plain_form(count);
		const char *body = data + parser->at;

		if (is_run && !reaches(parser, parser->at + 2))
			return false;
		parser->at += bk_body_size(form, count, is_run ? bk_load16(body) : 0);
		if (!reaches(parser, parser->at))
			return false;

		BkChunk *chunk = &view->chunks[view->length];
		uint64 key = bucket.base_key | (uint16) descriptor;

		CHECK_FOR_INTERRUPTS();
		if (form == BK_ARRAY_CONTAINER)
			bk_init_array_chunk(chunk, key, loadable(body, 2 * count, 2), count);
		else
			*chunk = bk_view_body(key, form, count, body);
		if (parser->check_members && !check_members(parser, chunk))
			return false;
		view->length++;
	}
	return true;
}

static bool
parse_value(Parser *parser, BkWidth width)
{
	*parser->view = (BkSet){0};
	if (width == BK_WIDTH_32)
		return parse_bucket(parser, 0);
	if (!reaches(parser, parser->at = 8))
		return false;

	uint64 buckets = bk_load64(parser->data);
	int64 previous = -1;

	if (buckets > parser->size / EMPTY_BUCKET_BYTES)
		return fail(
			parser, true,
			psprintf("The value is truncated, or is not in the 64-bit format: " UINT64_FORMAT
					 " buckets cannot fit in %zu bytes.",
					 buckets, parser->size));
	bk_set_reserve(parser->view, (int64) buckets);
	for (; buckets > 0; buckets--)
	{
		CHECK_FOR_INTERRUPTS();
		if (!reaches(parser, parser->at += 4))
			return false;

		uint32 high = bk_load32(parser->data + parser->at - 4);

		if (high <= previous)
			return fail(parser, true, "The buckets do not ascend.");
		if (!parse_bucket(parser, high))
			return false;
		previous = high;
	}
	return true;
}

BkSet
bk_view_stored(const char *data, Size size, BkWidth width)
{
	BkSet view;
	BkFormatFault fault;

	if (!parse_value(&(Parser){data, size, 0, false, &view, &fault}, width))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("stored %s value is corrupt", bk_width_type_name(width)),
				errdetail("%s", fault.reason));
	return view;
}

/* Eight zero bytes are also the empty 64-bit bitmap, but to take them as padding loses nothing. */
static bool
is_padding(const char *data, Size size)
{
	return size == 0 || (data[0] == 0 && memcmp(data, data + 1, size - 1) == 0);
}

bool
bk_view_input(const char *data, Size size, BkWidth width, BkSet *view, BkFormatFault *fault)
{
	Parser parser = {data, size, 0, true, view, fault};

	if (!parse_value(&parser, width))
		return false;
	fault->used = parser.at;
	if (is_padding(data + parser.at, size - parser.at))
		return true;
	*fault = (BkFormatFault){
		.reason =
			psprintf("The bitmap ends at byte %zu of %zu, and other bytes than zeros follow it.",
					 parser.at, size),
		.hint = "Joining bytes does not unite bitmaps. Convert each one by itself, and combine "
				"them with |.",
		.in_framing = true};
	return false;
}
