/* The running sum, least or greatest value of each id, over rows and indexes in any order. */
#ifndef BITKIT_BSI_CORE_ACCUMULATOR_H
#define BITKIT_BSI_CORE_ACCUMULATOR_H

#include "bsi/core/rows.h"

/*
 * Rows wait in a buffer, and are sliced many at a time. The indexes so made form a stack in which
 * each is less than half the size of the one below, so a few rows never cost a rewrite of many.
 */
typedef struct BkBsiAccumulator
{
	BkBsiRow *rows;
	uint32 row_count;
	uint32 row_room;
	struct BkBsiLayer *top;
	MemoryContext memory;
	BkWidth width;
	BkBsiOp op; /* BK_BSI_PLUS, BK_BSI_LEAST or BK_BSI_GREATEST */
} BkBsiAccumulator;

/* It keeps what it needs in `memory`. Its functions may leave scraps in the current context. */
extern void bk_bsi_accumulator_init(BkBsiAccumulator *accumulator, BkBsiOp op, BkWidth width,
									MemoryContext memory);

/* Keeps no pointer into the index. */
extern void bk_bsi_accumulator_add(BkBsiAccumulator *accumulator, const BkBsi *bsi);

/* Adds a row with the value 1 for each member. */
extern void bk_bsi_accumulator_add_set(BkBsiAccumulator *accumulator, const BkSet *set);

/* Returns room for so many more rows. The caller writes them, and adds to `row_count`. */
extern BkBsiRow *bk_bsi_accumulator_reserve(BkBsiAccumulator *accumulator, uint32 more);

static inline void
bk_bsi_accumulator_add_row(BkBsiAccumulator *accumulator, uint64 member, int64 value)
{
	if (unlikely(accumulator->row_count == accumulator->row_room))
		bk_bsi_accumulator_reserve(accumulator, 1);
	accumulator->rows[accumulator->row_count++] = (BkBsiRow){member, value};

	/* Among many groups, the store that begins a cache line would wait for main memory. */
	__builtin_prefetch(&accumulator->rows[accumulator->row_count], 1);
}

/* The result so far. It is borrowed, and valid until the accumulator next changes. */
extern BkBsi bk_bsi_accumulator_view(BkBsiAccumulator *accumulator);

#endif
