/*
 * Counting from sketches, none of which may be UNDEFINED. The formulas are from Otmar Ertl,
 * arXiv:1702.01284.
 */
#ifndef BITKIT_HLL_ESTIMATE_H
#define BITKIT_HLL_ESTIMATE_H

#include "hll/sketch.h"

/* The improved estimator. Infinity if every register is at its top rank. */
extern double bk_hll_improved_estimate(const BkHll *sketch);

/* What hll_cardinality gives: the above, or for version 1 postgresql-hll's figure where that is
 * unbiased. */
extern double bk_hll_count(const BkHll *sketch);

typedef struct BkHllBounds
{
	double low, high;
} BkHllBounds;

/* Whole numbers around the improved estimate. Raises 22023 unless 0 < confidence < 1. */
extern BkHllBounds bk_hll_confidence_bounds(const BkHll *sketch, double confidence);

typedef struct BkHllOverlap
{
	double only_a, only_b, both;
} BkHllOverlap;

/* Raises 22000 for sketches that cannot be united. All NaN if their union is saturated. */
extern BkHllOverlap bk_hll_overlap(const BkHll *a, const BkHll *b);

#endif
