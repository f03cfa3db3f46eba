/* Writing a set in the portable format. */
#include "prelude.h"

#include "common/value.h"
#include "roaring/format/format.h"

static pg_noinline void
write_converted(const BkChunk *chunk, char *out)
{
	/* `out` has no alignment. A form is changed only to one that fits here. */
	union
	{
		uint16 members[BK_ARRAY_MAX];
		uint64_t words[BK_BITSET_WORDS];
		struct
		{
			uint16 count;
			BkChunkRun runs[BK_BITSET_BYTES / sizeof(BkChunkRun)];
		} run;
	} body;

	if (chunk->form == BK_ARRAY_CONTAINER)
		bk_chunk_to_array(chunk, body.members);
	else if (chunk->form == BK_BITSET_CONTAINER)
		bk_chunk_to_words(chunk, body.words);
	else
		body.run.count = (uint16) bk_chunk_to_runs(chunk, body.run.runs);
	memcpy(out, &body, bk_stored_body_size(chunk));
}

static inline void
write_body(const BkChunk *chunk, char *out)
{
	Assert(bk_chunk_is_valid(chunk));
	if (chunk->form != chunk->type)
		write_converted(chunk, out);
	else if (chunk->type == BK_ARRAY_CONTAINER)
		memcpy(out, chunk->body.array.array, chunk->count * sizeof(uint16));
	else
		bk_container_write(BK_CONTAINER(chunk), out);
}

/* Returns where the bucket ends. */
static Size
write_bucket(const BkBucket *bucket, const BkChunk *chunks, char *out)
{
	Size at = bucket->bodies;

	if (bucket->has_runs)
	{
		bk_store32(out + bucket->start, BK_COOKIE_RUNS | (bucket->length - 1) << 16);
		memset(out + bucket->run_flags, 0, bucket->descriptors - bucket->run_flags);
	}
	else
		bk_store64(out + bucket->start, BK_COOKIE_NO_RUNS | (uint64) bucket->length << 32);

	for (uint32 i = 0; i < bucket->length; i++)
	{
		const BkChunk *chunk = &chunks[i];

		CHECK_FOR_INTERRUPTS();
		if (chunk->form == BK_RUN_CONTAINER)
			((uint8 *) out)[bucket->run_flags + i / 8] |= 1 << (i % 8);
		bk_store32(out + bucket->descriptors + 4 * i, (uint16) chunk->key | (chunk->count - 1)
																				<< 16);
		if (bucket->has_offsets)
			bk_store32(out + bucket->offsets + 4 * i, (uint32) (at - bucket->start));
		write_body(chunk, out + at);
		at += bk_stored_body_size(chunk);
	}
	return at;
}

void
bk_set_write(const BkSet *set, BkWidth width, char *out)
{
	uint64 buckets = 0;
	Size at = 8;

	if (width == BK_WIDTH_32)
	{
		BkBucket bucket = bk_plan_bucket(set, 0, 0);

		write_bucket(&bucket, set->chunks, out);
		return;
	}
	for (int64 first = 0; first < set->length; buckets++)
	{
		BkBucket bucket = bk_plan_bucket(set, first, at + 4);

		bk_store32(out + at, (uint32) (bucket.base_key >> 16));
		at = write_bucket(&bucket, set->chunks + first, out);
		first += bucket.length;
	}
	bk_store64(out, buckets);
}

bytea *
bk_set_flatten(const BkSet *set, BkWidth width, BkForms forms)
{
	bytea *value = bk_value_alloc(bk_width_type_name(width), bk_set_measure(set, width, forms));

	bk_set_write(set, width, VARDATA(value));
	return value;
}
