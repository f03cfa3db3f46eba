/*
 * From an audience to a figure (O'Neil and Quass, "Improved query performance with variant
 * indexes", 1997). The values must fit bigint. An audience that is a null pointer is everyone.
 */
#ifndef BITKIT_BSI_CORE_FIGURES_H
#define BITKIT_BSI_CORE_FIGURES_H

#include "bsi/core/index.h"

/* totals.c */

/* Returns how many ids it has added up. */
extern uint64 bk_bsi_total(const BkBsi *bsi, const BkSet *audience, int128 *sum);

/* Adds to counts[i] the number of values that have i of the ascending bounds at or below them. */
extern void bk_bsi_count_buckets(const BkBsi *bsi, const BkSet *audience, const int64 *bounds,
								 int bound_count, int64 *counts);

/* ranking.c */

/* The first value with at least this fraction of them at or below it. False if there are none. */
extern bool bk_bsi_percentile(const BkBsi *bsi, const BkSet *audience, double fraction,
							  int64 *value);

/* The k ids with the greatest or the least values. Ties go to the lower member. */
extern BkSet bk_bsi_leaders(const BkBsi *bsi, const BkSet *audience, uint64 k, bool greatest);

#endif
