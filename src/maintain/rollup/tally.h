/*
 * A tally says how many rows of a part hold each id. Deleted rows count as negative. It takes three
 * columns, each NULL when it would be empty:
 *     members  the ids whose count is positive
 *     removed  the ids whose count is negative
 *     counts   all counts other than 0; left out when each is 1 or -1
 */
#ifndef BITKIT_MAINTAIN_ROLLUP_TALLY_H
#define BITKIT_MAINTAIN_ROLLUP_TALLY_H

#include "bsi/core/accumulator.h"

enum
{
	BK_TALLY_MEMBERS,
	BK_TALLY_REMOVED,
	BK_TALLY_COUNTS,
	BK_TALLY_COLUMNS
};

/* The `store` functions of measure kinds. The sum of each id's values follows the tally. */
extern void bk_store_tally(const NullableDatum *totals, bool negate, NullableDatum *columns);
extern void bk_store_tally_and_sums(const NullableDatum *totals, bool negate,
									NullableDatum *columns);

/* Adds the counts of the given ids, or of all if that is NULL. */
extern void bk_tally_add(BkBsiAccumulator *sum, const NullableDatum *tally, const BkSet *ids);

/* The ids whose count is positive. */
extern BkSet bk_tally_present(BkBsiAccumulator *sum);

/* Reads a bsi, or a bsi_partial, whose ids must have this width. */
extern BkBsi bk_read_bsi_of_width(Datum datum, BkWidth width);

#endif
