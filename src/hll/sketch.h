/* A sketch in memory, of either version: adding, uniting and folding. */
#ifndef BITKIT_HLL_SKETCH_H
#define BITKIT_HLL_SKETCH_H

#include "port/pg_bitutils.h"

#include "hll/shape.h"

/*
 * These numbers are stored. In memory, a SPARSE sketch is no longer exact, but still keeps a set of
 * hashes, since that is smaller than its registers would be.
 */
typedef enum BkHllType
{
	BK_HLL_UNDEFINED = 0,
	BK_HLL_EMPTY = 1,
	BK_HLL_EXPLICIT = 2,
	BK_HLL_SPARSE = 3,
	BK_HLL_FULL = 4
} BkHllType;

typedef struct BkHll
{
	BkHllShape shape;
	uint8 type;       /* a BkHllType */
	uint8 *registers; /* FULL: a byte each; otherwise NULL */

	/* EXPLICIT and SPARSE: an open-addressed set of hashes, in which 0 marks a free slot. */
	uint64 *slots;
	uint32 capacity;
	uint32 count;
	bool has_zero;

	MemoryContext memory;
} BkHll;

static inline BkHll
bk_hll_empty(BkHllShape shape, MemoryContext memory)
{
	return (BkHll){.shape = shape, .type = BK_HLL_EMPTY, .memory = memory};
}

static inline bool
bk_hll_is_exact(const BkHll *sketch)
{
	return sketch->type == BK_HLL_EMPTY || sketch->type == BK_HLL_EXPLICIT;
}

/* The low bits of a hash choose the register, and the trailing zeros of the rest give the rank. */
static inline void
bk_hll_raise_register(uint8 *registers, const BkHllShape *shape, uint64 hash)
{
	uint8 *chosen = &registers[hash & (bk_hll_register_count(shape) - 1)];
	uint64 rest = hash >> shape->log2m;
	int rank;

	if (likely(rest != 0))
		rank = Min(pg_rightmost_one_pos64(rest) + 1, (1 << shape->regwidth) - 1);
	else
		rank = bk_hll_is_native(shape) ? bk_hll_top_rank(shape) : 0;
	*chosen = Max(*chosen, rank);
}

/* A hash that puts this rank, from 1 to 65 - log2m, in this register. */
static inline uint64
bk_hll_hash_of_rank(const BkHllShape *shape, uint32 index, int rank)
{
	return index | (uint64) 1 << (rank - 1) << shape->log2m;
}

extern void bk_hll_add_to_set(BkHll *sketch, uint64 hash);

static inline void
bk_hll_add(BkHll *sketch, uint64 hash)
{
	if (sketch->registers != NULL)
		bk_hll_raise_register(sketch->registers, &sketch->shape, hash);
	else
		bk_hll_add_to_set(sketch, hash);
}

extern void bk_hll_add_many(BkHll *sketch, const uint64 *hashes, uint32 count);

/* Whether bk_hll_add() is sure to need no memory, and so cannot fail. */
extern bool bk_hll_has_room(const BkHll *sketch);

/* A short-lived sketch in the current memory context. It spends memory to be built quickly. */
extern BkHll bk_hll_of_hashes(BkHllShape shape, const uint64 *hashes, uint32 count);

/* A set stops being exact past its threshold, and becomes registers once those are smaller. */
extern void bk_hll_advance_form(BkHll *sketch);

/* Frees the content, and takes `registers`, which may be NULL, in its place. */
extern void bk_hll_replace_content(BkHll *sketch, BkHllType type, uint8 *registers);

/* Makes the sketch EMPTY, and frees its content. */
extern void bk_hll_clear(BkHll *sketch);

extern BkHll bk_hll_copy(const BkHll *sketch, MemoryContext memory);

/* Lowers the precision, to what adding the same hashes at that precision gives. */
extern void bk_hll_fold(BkHll *sketch, int log2m);

/* Gives a version-1 sketch other parameters, of which log2m and regwidth must be no higher. */
extern void bk_hll_convert(BkHll *sketch, BkHllShape shape);

extern void bk_hll_merge(BkHll *target, const BkHll *source);

/*
 * A merge in parts, for sources that are not a BkHll. The first gives the target the shape of the
 * union, or raises 22000, and tells whether the source's content is needed. One of the others
 * follows. `exact` is false for hashes that only stand for registers.
 */
extern bool bk_hll_begin_merge(BkHll *target, const BkHllShape *shape, BkHllType type);
extern void bk_hll_merge_hashes(BkHll *target, const uint64 *hashes, uint32 count, bool exact);
extern void bk_hll_merge_registers(BkHll *target, const uint8 *registers, int log2m);

/* Makes the sketch FULL, and returns its registers. */
extern uint8 *bk_hll_make_full(BkHll *sketch);

/* The registers that the sketch has or would have. Give them back with bk_hll_release(). */
extern const uint8 *bk_hll_borrow_registers(const BkHll *sketch);
extern void bk_hll_release(const BkHll *sketch, const uint8 *registers);

/* The `count` hashes of the set, in new memory: in no order, or ascending as signed numbers. */
extern uint64 *bk_hll_list_hashes(const BkHll *sketch);
extern int64 *bk_hll_sorted_hashes(const BkHll *sketch);

/* How many hashes two exact sketches share. */
extern uint32 bk_hll_count_shared(const BkHll *a, const BkHll *b);

#endif
