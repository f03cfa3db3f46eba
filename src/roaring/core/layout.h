/* How large a set is when it is stored, and where its parts lie. Writing and size limits share it.
 */
#ifndef BITKIT_ROARING_CORE_LAYOUT_H
#define BITKIT_ROARING_CORE_LAYOUT_H

#include "roaring/core/set.h"

/* Where the parts of a bucket lie, as offsets into the value. */
typedef struct BkBucket
{
	uint64 base_key; /* the high 32 bits of its members, shifted to form keys */
	uint32 length;   /* in containers */
	bool has_runs;
	bool has_offsets;
	Size start;
	Size run_flags;
	Size descriptors;
	Size offsets;
	Size bodies;
} BkBucket;

static inline BkBucket
bk_bucket_layout(uint32 high, Size start, uint32 length, bool has_runs)
{
	BkBucket bucket = {(uint64) high << 16,      length,         has_runs,
					   !has_runs || length >= 4, .start = start, .run_flags = start + 4};

	bucket.descriptors = bucket.run_flags + (has_runs ? (length + 7) / 8 : 4);
	bucket.offsets = bucket.descriptors + 4 * (Size) length;
	bucket.bodies = bucket.offsets + (bucket.has_offsets ? 4 * (Size) length : 0);
	return bucket;
}

/* The container type that the format gives to so many members when they are not runs. */
static inline uint8
bk_plain_form(uint32 count)
{
	return count <= BK_ARRAY_MAX ? BK_ARRAY_CONTAINER : BK_BITSET_CONTAINER;
}

static inline Size
bk_body_size(uint8 form, uint32 count, uint32 runs)
{
	return form == BK_RUN_CONTAINER ? 2 + 4 * runs : Min(2 * count, BK_BITSET_BYTES);
}

/* The size of a measured chunk's body. */
static inline Size
bk_stored_body_size(const BkChunk *chunk)
{
	return bk_body_size(chunk->form, chunk->count, chunk->form_runs);
}

typedef enum BkForms
{
	BK_FORMS_SMALLEST, /* runs where they are smaller, so the bytes depend only on the members */
	BK_FORMS_IMPROVED, /* the same, except that runs also stay where they are as small */
	BK_FORMS_NO_RUNS,
	BK_FORMS_UNCHANGED
} BkForms;

/* Chooses each chunk's stored form, and returns the size of the value. */
extern Size bk_set_measure(const BkSet *set, BkWidth width, BkForms forms);

/* Lays out, at `start`, the bucket of a measured set that begins with chunk number `first`. */
extern BkBucket bk_plan_bucket(const BkSet *set, int64 first, Size start);

#endif
