/* Reading whole leaves: to make their parts, or to compare them with the parts that they have. */
#ifndef BITKIT_ROLLUP_STORE_FILL_H
#define BITKIT_ROLLUP_STORE_FILL_H

#include "rollup/store/facts.h"
#include "rollup/store/parts.h"

/* Adds parts for the rows that the active snapshot sees. */
extern void bk_fill(BkParts *parts, const List *leaves, const List *records, BkSummary summary,
					bool reports_progress);

/* Those of the leaves whose rows do not have the checksum that their parts do, in the active
 * snapshot. */
extern List *bk_mismatched_leaves(BkParts *parts, const List *leaves, const List *records);

/* Whether the active snapshot sees a part with this label. */
extern bool bk_has_parts(BkParts *parts, int64 label);

extern void bk_add_anchor(BkParts *parts);

#endif
