/*
 * Changes to many parts at once. They go by the latest committed state at every isolation level,
 * and mark the rollup if that leaves the transaction's own snapshot behind.
 */
#ifndef BITKIT_MAINTAIN_ROLLUP_BULK_H
#define BITKIT_MAINTAIN_ROLLUP_BULK_H

#include "maintain/rollup/parts.h"

/* Adds the parts for all rows of these tables. The caller's locks keep writers out of them. */
extern void bk_fill(BkParts *parts, const List *tables, bool reports_progress);

/* Given a part's columns, changes them in place if need be, and returns whether it did. */
typedef bool (*BkPartEditor)(const BkParts *parts, Datum *values, bool *nulls, void *argument);

/*
 * Deletes the parts, or replaces them if there is an editor. It waits for compactions that have
 * taken any of them, and then does the same to their merges. Returns whether it found any.
 */
extern bool bk_sweep(BkParts *parts, BkPartFilter filter, BkPartEditor edit, void *argument);

/* Makes the parts of these tables anew, after their rows changed without firing row triggers. */
extern void bk_refill(Oid view, const List *tables);

#endif
