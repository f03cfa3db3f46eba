/*
 * A counter for each member, sliced by bit: accumulator i holds the members whose count has bit i
 * set. The last accumulator holds those whose count has outgrown the others.
 */
#ifndef BITKIT_AUDIENCE_COUNTERS_H
#define BITKIT_AUDIENCE_COUNTERS_H

#include "roaring/core/accumulator.h"

/* Makes the accumulators for counting up to `threshold`, and returns how many there are. */
extern int bk_counters_create(uint64 threshold, BkAccumulator **slices);

/* Adds 2^bit to the count of each member of `set`. */
extern void bk_counters_add(BkAccumulator *slices, int bit, const BkSet *set);

/* The threshold is from 1 to the one that the counters were made for. */
extern BkSet bk_counters_at_least(BkAccumulator *slices, int count, uint64 threshold);

#endif
