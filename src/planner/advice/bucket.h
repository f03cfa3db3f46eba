/* Choosing the grain and the zone of a rollup's time key. */
#ifndef BITKIT_PLANNER_ADVICE_BUCKET_H
#define BITKIT_PLANNER_ADVICE_BUCKET_H

#include "planner/advice/needs.h"

typedef struct BkBucket
{
	BkColumn key;
	double seconds;
} BkBucket;

/* The buckets that the cuts do not divide: the best first, and then coarser ones. */
extern List *bk_buckets_for(const BkNeeds *needs);

#endif
