/* Answering a rollup's view from its table. */
#ifndef BITKIT_ROLLUP_READ_FALLBACK_H
#define BITKIT_ROLLUP_READ_FALLBACK_H

#include "rollup/read/policies.h"

/*
 * Runs the rollup's query as its owner. It computes only the `needed` columns of the view, and may
 * leave out groups that fail the BkKeyConditions. `policies` may be NULL.
 */
extern Tuplestorestate *bk_answer_from_table(BkRollup *rollup, Snapshot snapshot,
											 const List *needed, const List *conditions,
											 const BkPolicies *policies);

#endif
