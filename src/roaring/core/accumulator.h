/* The running AND, OR or XOR of many sets, or the set of many members given in any order. */
#ifndef BITKIT_ROARING_CORE_ACCUMULATOR_H
#define BITKIT_ROARING_CORE_ACCUMULATOR_H

#include "common/pending.h"
#include "roaring/core/set.h"

typedef struct BkAccumulator
{
	BkPending pending; /* members that are not in the drafts yet */
	uint32 pending_limit;
	BkSetOp op;
	MemoryContext memory;
	struct BkDraftTable *drafts; /* OR and XOR; NULL while there are only pending members */
	BkSet *common;               /* AND; NULL before the first set */
} BkAccumulator;

/* The accumulator keeps what it needs in the memory context that is current now. */
extern void bk_accumulator_init(BkAccumulator *accumulator, BkSetOp op);

extern void bk_accumulator_add(BkAccumulator *accumulator, const BkSet *set);

/* These three are for an OR. */
extern void bk_accumulator_add_members(BkAccumulator *accumulator, const uint64 *members,
									   Size count);
extern void bk_accumulator_flush(BkAccumulator *accumulator);

static inline void
bk_accumulator_add_member(BkAccumulator *accumulator, uint64 member)
{
	BkPending *pending = &accumulator->pending;

	if (unlikely(bk_pending_add(pending, member, accumulator->pending_limit, accumulator->memory)))
		bk_accumulator_flush(accumulator);
	else /* among many groups, the store that begins a cache line would wait for main memory */
		__builtin_prefetch(pending->items + pending->count, 1);
}

/* Whether no further set can change the result, so that there is no need to read one. */
static inline bool
bk_accumulator_is_final(const BkAccumulator *accumulator)
{
	return accumulator->common != NULL && accumulator->common->length == 0;
}

/* The result so far. It borrows from the accumulator, and is valid until that next changes. */
extern BkSet bk_accumulator_view(BkAccumulator *accumulator);

/* The members of `set` that an OR or XOR of sets holds. The cost depends only on `set`. */
extern BkSet bk_accumulator_overlap(BkAccumulator *accumulator, const BkSet *set);

/* Sorts the buffer, which lives in `memory`, and returns bk_set_of_sorted() of its members. */
extern BkSet bk_set_of_pending(BkPending *pending, MemoryContext memory);

#endif
