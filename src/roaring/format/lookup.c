/* Point questions about a stored value, answered from slices. */
#include "prelude.h"

#include "access/heaptoast.h"

#include "roaring/format/format.h"
#include "roaring/format/lookup.h"
#include "roaring/format/signposts.h"

typedef struct Walk
{
	BkReader *reader;
	BkWidth width;
	uint64 buckets_left;
	BkBucket bucket;
	const char *slice; /* the last slice fetched */
	Size slice_start;
	Size slice_end;
} Walk;

static const char *
fetch_slice(Walk *walk, Size offset, Size length)
{
	if (offset < walk->slice_start || offset + length > walk->slice_end)
	{
		/* The rest of a TOAST row comes free, and often holds what is asked for next. */
		Size row = TOAST_MAX_CHUNK_SIZE;
		Size end = Min((offset + length + row - 1) / row * row, walk->reader->size);

		walk->slice_start = offset / row * row;
		walk->slice_end = Max(end, offset + length);
		walk->slice =
			bk_reader_slice(walk->reader, walk->slice_start, walk->slice_end - walk->slice_start);
	}
	return walk->slice + (offset - walk->slice_start);
}

static inline const char *
bytes_at(Walk *walk, Size offset, Size length)
{
	if (walk->reader->data != NULL)
		return bk_reader_slice(walk->reader, offset, length);
	return fetch_slice(walk, offset, length);
}

static inline void
enter_bucket(Walk *walk, Size start)
{
	uint32 high = 0;

	if (walk->width == BK_WIDTH_64)
	{
		high = bk_load32(bytes_at(walk, start, 4));
		start += 4;
	}

	uint64 header = bk_load64(bytes_at(walk, start, 8));
	bool has_runs = (uint16) header == BK_COOKIE_RUNS;

	walk->bucket = bk_bucket_layout(
		high, start, has_runs ? (uint16) (header >> 16) + 1U : (uint32) (header >> 32), has_runs);
	walk->buckets_left--;
}

/* Enters the first bucket. False if the set is empty: no other stored bucket is. */
static inline bool
start_walk(Walk *walk, BkReader *reader, BkWidth width)
{
	walk->reader = reader;
	walk->width = width;
	walk->slice_start = walk->slice_end = 0;
	walk->buckets_left = width == BK_WIDTH_32 ? 1 : bk_load64(bytes_at(walk, 0, 8));
	if (walk->buckets_left == 0)
		return false;
	enter_bucket(walk, width == BK_WIDTH_32 ? 0 : 8);
	return walk->bucket.length > 0;
}

static inline uint64
key_of(Walk *walk, uint32 index)
{
	return walk->bucket.base_key |
		   bk_load16(bytes_at(walk, walk->bucket.descriptors + 4 * index, 2));
}

static inline uint32
count_of(Walk *walk, uint32 index)
{
	return bk_load16(bytes_at(walk, walk->bucket.descriptors + 4 * index + 2, 2)) + 1;
}

static inline uint8
form_of(Walk *walk, uint32 index, uint32 count)
{
	if (walk->bucket.has_runs &&
		(*bytes_at(walk, walk->bucket.run_flags + index / 8, 1) >> (index % 8) & 1))
		return BK_RUN_CONTAINER;
	return bk_plain_form(count);
}

static inline Size
body_size(Walk *walk, uint8 form, uint32 count, Size body)
{
	return bk_body_size(form, count,
						form == BK_RUN_CONTAINER ? bk_load16(bytes_at(walk, body, 2)) : 0);
}

static inline Size
body_end(Walk *walk, uint32 index, Size body)
{
	uint32 count = count_of(walk, index);

	return body + body_size(walk, form_of(walk, index, count), count, body);
}

static inline Size
body_start(Walk *walk, uint32 index)
{
	Size body = walk->bucket.bodies;

	if (walk->bucket.has_offsets && index > 0)
		return walk->bucket.start + bk_load32(bytes_at(walk, walk->bucket.offsets + 4 * index, 4));
	for (uint32 i = 0; i < index; i++)
		body = body_end(walk, i, body);
	return body;
}

static bool
next_bucket(Walk *walk)
{
	uint32 last = walk->bucket.length - 1;

	CHECK_FOR_INTERRUPTS();
	if (walk->buckets_left == 0)
		return false;
	enter_bucket(walk, body_end(walk, last, body_start(walk, last)));
	return true;
}

/* The first container in the bucket whose key is at least `key`. */
static inline uint32
seek_key(Walk *walk, uint64 key)
{
	uint32 from = 0;
	uint32 to = walk->bucket.length;

	/* Dense ids leave no key out, so that a key is its own index. */
	if ((uint16) key < to && key_of(walk, (uint16) key) == key)
		return (uint16) key;
	while (from < to)
	{
		uint32 middle = (from + to) / 2;

		if (key_of(walk, middle) < key)
			from = middle + 1;
		else
			to = middle;
	}
	return from;
}

static BkChunk
read_chunk(Walk *walk, uint32 index)
{
	uint64 key = key_of(walk, index);
	uint32 count = count_of(walk, index);
	uint8 form = form_of(walk, index, count);
	Size body = body_start(walk, index);

	return bk_view_body(key, form, count, bytes_at(walk, body, body_size(walk, form, count, body)));
}

static void
put_up_signposts(BkSignposts *signposts, Walk walk)
{
	do
		bk_signposts_note(signposts, walk.reader->data, walk.bucket.start - sizeof(uint32));
	while (next_bucket(&walk));
}

/* Moves from the first bucket to one at or shortly before `member`, if there is a way to. */
static pg_noinline void
skip_ahead(Walk *walk, uint64 member)
{
	const char *data = walk->reader->data;
	BkSignposts *signposts = bk_signposts_for(data, walk->reader->size);
	uint64 bucket;
	Size start;

	if (signposts == NULL)
		return;
	if (bk_signposts_are_blank(signposts))
		put_up_signposts(signposts, *walk);
	if (!bk_signposts_follow(signposts, data, (uint32) (member >> 32), &bucket, &start))
		return;
	walk->buckets_left = bk_load64(data) - bucket;
	enter_bucket(walk, start);
}

bool
bk_stored_contains(BkReader *reader, BkWidth width, uint64 member)
{
	uint64 key = member >> 16;
	uint16 low = (uint16) member;
	Walk walk;

	if (!start_walk(&walk, reader, width))
		return false;
	if (walk.buckets_left >= BK_SIGNPOSTED_BUCKETS && reader->data != NULL)
		skip_ahead(&walk, member);
	while (walk.bucket.base_key + BK_CHUNK_LAST < key)
		if (!next_bucket(&walk))
			return false;

	uint32 index = seek_key(&walk, key);

	if (index == walk.bucket.length || key_of(&walk, index) != key)
		return false;
	if (form_of(&walk, index, count_of(&walk, index)) == BK_BITSET_CONTAINER)
		return *bytes_at(&walk, body_start(&walk, index) + low / 8, 1) >> (low % 8) & 1;

	BkChunk chunk = read_chunk(&walk, index);

	return bk_container_contains(BK_CONTAINER(&chunk), low);
}

static uint64
count_before(Walk *walk, uint32 end)
{
	const char *descriptors = bytes_at(walk, walk->bucket.descriptors, 4 * (Size) end);
	uint64 count = end;

	for (uint32 i = 0; i < end; i++)
		count += bk_load16(descriptors + 4 * i + 2);
	return count;
}

uint64
bk_stored_rank(BkReader *reader, BkWidth width, uint64 member)
{
	uint64 rank = 0;
	Walk walk;

	if (!start_walk(&walk, reader, width))
		return 0;
	while ((walk.bucket.base_key << 16 | PG_UINT32_MAX) <= member)
	{
		rank += count_before(&walk, walk.bucket.length);
		if (!next_bucket(&walk))
			return rank;
	}

	uint32 index = seek_key(&walk, member >> 16);

	rank += count_before(&walk, index);
	if (index < walk.bucket.length && key_of(&walk, index) == member >> 16)
	{
		BkChunk chunk = read_chunk(&walk, index);

		rank += bk_container_rank(BK_CONTAINER(&chunk), (uint16) member);
	}
	return rank;
}

bool
bk_stored_extreme(BkReader *reader, BkWidth width, bool greatest, uint64 *member)
{
	Walk walk;

	if (!start_walk(&walk, reader, width))
		return false;
	while (greatest && next_bucket(&walk))
		continue;

	BkChunk chunk = read_chunk(&walk, greatest ? walk.bucket.length - 1 : 0);

	*member = bk_chunk_extreme(&chunk, greatest);
	return true;
}
