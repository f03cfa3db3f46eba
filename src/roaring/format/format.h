/*
 * The portable Roaring format, in both widths; docs/roaringbitmap.md describes it. A 64-bit value
 * is a list of buckets, and a 32-bit value is one bucket without the framing.
 */
#ifndef BITKIT_ROARING_FORMAT_FORMAT_H
#define BITKIT_ROARING_FORMAT_FORMAT_H

#include "roaring/core/set.h"

#define BK_COOKIE_NO_RUNS 12346
#define BK_COOKIE_RUNS 12347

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
	return count <= BK_ARRAY_MAX ? ARRAY_CONTAINER_TYPE : BITSET_CONTAINER_TYPE;
}

static inline Size
bk_body_size(uint8 form, uint32 count, uint32 runs)
{
	return form == RUN_CONTAINER_TYPE ? 2 + 4 * runs : Min(2 * count, BK_BITSET_BYTES);
}

/* view.c */

/* A chunk over the stored body of a container. */
extern BkChunk bk_view_body(uint64 key, uint8 form, uint32 count, const char *body);

typedef struct BkFormatFault
{
	const char *reason; /* a sentence */
	bool in_framing;    /* as opposed to in the members */
	const char *hint;   /* or NULL */
	Size used;          /* set by bk_view_input() even if the value is valid: where it ends */
} BkFormatFault;

/* A set that borrows from a stored value. */
extern BkSet bk_view_stored(const char *data, Size size, BkWidth width);

/*
 * The same over untrusted bytes, which are checked in full. False, with a fault, if they are
 * invalid. Padding may follow the value, but another bitmap may not.
 */
extern bool bk_view_input(const char *data, Size size, BkWidth width, BkSet *view,
						  BkFormatFault *fault);

/* write.c */

typedef enum BkForms
{
	BK_FORMS_SMALLEST, /* runs where they are smaller, so the bytes depend only on the members */
	BK_FORMS_IMPROVED, /* the same, except that runs also stay where they are as small */
	BK_FORMS_NO_RUNS,
	BK_FORMS_UNCHANGED
} BkForms;

/* Chooses each chunk's stored form, and returns the size of the value. */
extern Size bk_set_measure(const BkSet *set, BkWidth width, BkForms forms);

/* Writes a set that has just been measured. */
extern void bk_set_write(const BkSet *set, BkWidth width, char *out);

/* Both steps, into a new varlena. */
extern bytea *bk_set_flatten(const BkSet *set, BkWidth width, BkForms forms);

#endif
