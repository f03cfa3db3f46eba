/* Each person's total over many bit-sliced indexes, when only a comparison of it is wanted. */
#ifndef BITKIT_AUDIENCE_SEGMENT_TOTALS_H
#define BITKIT_AUDIENCE_SEGMENT_TOTALS_H

#include "roaring/core/set.h"

typedef struct BkTotals BkTotals;

/* It lives in the current memory context. */
extern BkTotals *bk_totals_create(BkWidth width);

/* Adds a bsi or a bsi64. It may leave scraps in the current memory context. */
extern void bk_totals_add(BkTotals *totals, Datum index);

/*
 * The ids whose total is between the bounds if 0 is not, or else those whose total is outside them.
 * Raises 22003 if a total does not fit bigint.
 */
extern BkSet bk_totals_unlike_zero(BkTotals *totals, int64 least, int64 greatest);

#endif
