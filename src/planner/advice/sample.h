/* Estimating the groups of a rollup from a sample of its table's pages. */
#ifndef BITKIT_PLANNER_ADVICE_SAMPLE_H
#define BITKIT_PLANNER_ADVICE_SAMPLE_H

#include "planner/advice/bucket.h"

typedef struct BkSample
{
	const char *from;
	double scale;   /* rows of the table for each of its own */
	double rows;    /* of the table */
	double seconds; /* that its times span */
} BkSample;

extern BkSample bk_sample_for(const BkNeeds *needs);

/* `keys` are BkColumns. `bucket` may be NULL. */
extern double bk_sampled_groups(const BkSample *sample, const List *keys, const BkBucket *bucket);

/* The table as the query names it in FROM. */
extern const char *bk_from_item(const BkTableUse *use);

#endif
