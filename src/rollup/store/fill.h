/* Reading whole leaves: to make their parts, or to compare them with the parts that they have. */
#ifndef BITKIT_ROLLUP_STORE_FILL_H
#define BITKIT_ROLLUP_STORE_FILL_H

#include "utils/hsearch.h"

#include "rollup/store/facts.h"
#include "rollup/store/parts.h"

/* Adds parts for the rows that the active snapshot sees. */
extern void bk_fill(BkParts *parts, const List *leaves, const List *records, BkSummary summary,
					bool reports_progress);

/* The same, in place of the parts that the leaves have. Nobody else may be rewriting those. */
extern void bk_refill(BkParts *parts, const List *leaves, const List *records, BkSummary summary);

typedef struct BkComparison
{
	List *mismatched;
	uint64 gain; /* the checksum of their rows, less that of their parts */
	HTAB *sums;
} BkComparison;

/* Compares leaves with their parts, in the active snapshot. */
extern BkComparison bk_compare_leaves(BkParts *parts, const List *leaves, const List *records);

/* The checksum of the parts that have a label, whether or not its leaf was compared. */
extern uint64 bk_counted_checksum(const BkComparison *comparison, int64 label);

extern BkProblem bk_mismatch_problem(Oid leaf);

/* Those of the leaves whose rows do not have the checksum that their parts do, in the active
 * snapshot. */
extern List *bk_mismatched_leaves(BkParts *parts, const List *leaves, const List *records);

/* Whether the active snapshot sees a part with this label. */
extern bool bk_has_parts(BkParts *parts, int64 label);

extern void bk_add_anchor(BkParts *parts);

#endif
