/* On how many different days each person has a row, for several terms at once. */
#ifndef BITKIT_AUDIENCE_SEGMENT_DAY_COUNTS_H
#define BITKIT_AUDIENCE_SEGMENT_DAY_COUNTS_H

#include "audience/segment/expression.h"

typedef struct BkDayCounts BkDayCounts;

extern BkDayCounts *bk_day_counts_begin(BkWidth width);

/* Rows may come in any order. They spill past work_mem. */
extern void bk_day_counts_add(BkDayCounts *counts, int term, DateADT day, Datum bitmap);

/* Returns the members of each term, and frees the rest. */
extern BkSet *bk_day_counts_end(BkDayCounts *counts, const BkTerm *terms, int term_count);

#endif
