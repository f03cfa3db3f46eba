/* The running AND, OR or XOR of many sets, or the set of many members given in any order. */
#ifndef BITKIT_ROARING_CORE_ACCUMULATOR_H
#define BITKIT_ROARING_CORE_ACCUMULATOR_H

#include "roaring/core/set.h"

typedef struct BkAccumulator
{
	uint64 *pending; /* members that no cell has seen yet */
	uint32 pending_count;
	uint32 pending_room;
	MemoryContext memory;
	struct cells_hash *cells; /* OR and XOR */
	struct Shards *shards;    /* the cells that came after those */
	BkSet *common;            /* AND; NULL before the first set */
	BkSetOp op;
} BkAccumulator;

/* The fold keeps what it needs in the memory context that is current now. */
extern void bk_accumulator_init(BkAccumulator *fold, BkSetOp op);

extern void bk_accumulator_add(BkAccumulator *fold, const BkSet *set);
extern void bk_accumulator_make_room(BkAccumulator *fold);

/* For an OR fold. */
static inline void
bk_accumulator_add_member(BkAccumulator *fold, uint64 member)
{
	if (unlikely(fold->pending_count == fold->pending_room))
		bk_accumulator_make_room(fold);
	fold->pending[fold->pending_count++] = member;

	/* Among many groups, the store that begins a cache line would wait for main memory. */
	__builtin_prefetch(&fold->pending[fold->pending_count], 1);
}

/* Whether no further set can change the result, so that there is no need to read one. */
static inline bool
bk_accumulator_is_final(const BkAccumulator *fold)
{
	return fold->common != NULL && fold->common->length == 0;
}

/* The result so far. It borrows from the fold, and is valid until that next changes. */
extern BkSet bk_accumulator_view(BkAccumulator *fold);

/* The members of `set` that an OR or XOR fold of sets holds, at a cost that follows `set`. */
extern BkSet bk_accumulator_overlap(BkAccumulator *fold, const BkSet *set);

#endif
