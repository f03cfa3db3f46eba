/* The regions of a Venn diagram: members grouped by exactly which of some sets hold them. */
#ifndef BITKIT_AUDIENCE_REGIONS_H
#define BITKIT_AUDIENCE_REGIONS_H

#include "nodes/pg_list.h"

#include "roaring/core/accumulator.h"

#define BK_MAX_VENN_INPUTS 256

/* Bit i is set for input i. */
typedef struct BkSources
{
	uint64 words[BK_MAX_VENN_INPUTS / 64];
} BkSources;

static inline bool
bk_sources_has(const BkSources *sources, int input)
{
	return sources->words[input / 64] >> input % 64 & 1;
}

typedef struct BkRegion
{
	BkSources sources;
	BkAccumulator members;
} BkRegion;

/* The BkRegions that have members, in no particular order. They borrow nothing from the inputs. */
extern List *bk_venn_regions(const BkSet *inputs, int count);

#endif
