/* The running sum, least or greatest value of each id, over rows and indexes in any order. */
#ifndef BITKIT_BSI_CORE_ACCUMULATOR_H
#define BITKIT_BSI_CORE_ACCUMULATOR_H

#include "bsi/core/index.h"

typedef struct BkBsiRow
{
	uint64 member; /* the id, as bk_number_to_member() gives it */
	int64 value;
} BkBsiRow;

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

extern void bk_bsi_accumulator_make_room(BkBsiAccumulator *accumulator);

static inline void
bk_bsi_accumulator_add_row(BkBsiAccumulator *accumulator, uint64 member, int64 value)
{
	if (unlikely(accumulator->row_count == accumulator->row_room))
		bk_bsi_accumulator_make_room(accumulator);
	accumulator->rows[accumulator->row_count++] = (BkBsiRow){member, value};
}

/* The result so far. It is borrowed, and valid until the accumulator next changes. */
extern BkBsi bk_bsi_accumulator_view(BkBsiAccumulator *accumulator);

#endif
