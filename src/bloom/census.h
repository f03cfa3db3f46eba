/* What the fill of a filter says about the keys in it. */
#ifndef BITKIT_BLOOM_CENSUS_H
#define BITKIT_BLOOM_CENSUS_H

#include "bloom/shape.h"

/* Starts as {.shape = ...}. Blocks that are never counted are empty. */
typedef struct BkBloomCensus
{
	BkBloomShape shape;
	uint64 cells_set;
	double block_rates; /* the sum of the blocks' false-positive rates */
} BkBloomCensus;

extern void bk_bloom_count(BkBloomCensus *census, const uint8 *cells, uint64 blocks);

extern double bk_bloom_fill(const BkBloomCensus *census);

/* An estimate of the distinct keys. Once every cell is set, it is only a lower bound. */
extern double bk_bloom_keys(const BkBloomCensus *census);

/* Whether too few cells are clear to tell how many keys there are. */
extern bool bk_bloom_is_saturated(const BkBloomCensus *census);

/* The estimate, or 22000 if the filter is saturated. `what` names it in the message. */
extern double bk_bloom_checked_keys(const BkBloomCensus *census, const char *what);

/* The chance that a key which was never added tests present. */
extern double bk_bloom_present_error(const BkBloomCensus *census);

/* An estimate of the keys that two plain filters of one shape share, or 22000. */
extern double bk_bloom_shared_keys(const BkBloomShape *shape, const uint8 *a, const uint8 *b);

#endif
