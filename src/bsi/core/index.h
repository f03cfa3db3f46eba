/*
 * A bit-sliced index: a map from ids to signed numbers. src/bsi/README.md describes the design.
 *
 * Its working form is its stored form, so there is nothing to decode and nothing to flatten. An
 * index is never changed: a function that returns one makes it in the current memory context, and
 * raises 54000 if it would pass the size limit.
 *
 * Values here have up to 128 bits, so that partial sums can be kept, stored (as bsi_partial) and
 * added in any order. Only bk_bsi_result() asks that they fit bigint.
 */
#ifndef BITKIT_BSI_CORE_INDEX_H
#define BITKIT_BSI_CORE_INDEX_H

#include "roaring/core/set.h"

#define BK_BSI_BIGINT_DEPTH 64
#define BK_BSI_MAX_DEPTH 128

typedef struct BkBsi
{
	const char *data; /* the bytes of docs/reference/bsi-format.md, with no alignment */
	Size size;
	bytea *owned; /* the varlena around `data` if it was made here, or NULL if it is borrowed */
	BkWidth width;
	int depth; /* the bits that its values need in two's complement */
	uint32 blocks;
	uint64 count; /* of ids */
} BkBsi;

/* What becomes of an id's two values. An id that only one side has keeps its value... */
typedef enum BkBsiOp
{
	BK_BSI_PLUS,
	BK_BSI_MINUS, /* ...except here, where the missing value counts as 0 */
	BK_BSI_LEAST,
	BK_BSI_GREATEST,
	BK_BSI_REPLACE /* the second wins */
} BkBsiOp;

static inline const char *
bk_bsi_type_name(BkWidth width)
{
	return width == BK_WIDTH_32 ? "bsi" : "bsi64";
}

/* index.c */

extern void bk_bsi_id_out_of_range(int64 id) __attribute__((noreturn));

/* The member that an id stands for; 22003 if the width has none. */
static inline uint64
bk_bsi_checked_member(int64 id, BkWidth width)
{
	if (unlikely(!bk_number_fits(id, width)))
		bk_bsi_id_out_of_range(id);
	return bk_number_to_member(id, width);
}

/* Borrows bytes that are known to be valid. Only the header is read. */
extern BkBsi bk_bsi_view(const char *data, Size size);

/* The same for a varlena that the caller has allocated and gives up. */
extern BkBsi bk_bsi_adopt(bytea *value);

extern BkBsi bk_bsi_empty(BkWidth width);
extern BkBsi bk_bsi_copy(const BkBsi *bsi);

/* Every member of the set, with the value 1. */
extern BkBsi bk_bsi_from_set(const BkSet *set, BkWidth width);

/* The same ids in another width; 22003 if one does not fit. */
extern BkBsi bk_bsi_cast(const BkBsi *bsi, BkWidth width);

/* A set that owns its chunks. */
extern BkSet bk_bsi_ids(const BkBsi *bsi);

/* validate.c */

/* NULL if untrusted bytes are an index of at most this depth, or else a sentence on the fault. */
extern const char *bk_bsi_fault(const char *data, Size size, int max_depth);

/* algebra.c */

/* The two have the same width. An id whose value becomes 0 stays. */
extern BkBsi bk_bsi_combine(BkBsiOp op, const BkBsi *a, const BkBsi *b);
extern BkBsi bk_bsi_negate(const BkBsi *bsi);

/* Keeps the ids that are in the set (BK_AND), or those that are not (BK_ANDNOT). */
extern BkBsi bk_bsi_restrict(BkSetOp op, const BkBsi *bsi, const BkSet *ids);

/* filters.c */

/* The ids whose value is from `least` to `greatest`, both included; or else all the other ids. */
extern BkSet bk_bsi_between(const BkBsi *bsi, int64 least, int64 greatest, bool inside);

/* The ids whose value is not 0. */
static inline BkSet
bk_bsi_nonzero(const BkBsi *bsi)
{
	return bk_bsi_between(bsi, 0, 0, false);
}

#endif
