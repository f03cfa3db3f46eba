/*
 * The plan node that answers from rollups. Its outer plan is the best plain one, with the same
 * columns. That answers instead whenever this node finds, before its first row, that it cannot.
 */
#ifndef BITKIT_ROLLUP_ANSWER_NODE_H
#define BITKIT_ROLLUP_ANSWER_NODE_H

#include "nodes/extensible.h"

extern const CustomScanMethods bk_answer_methods;

/* The views of the rollups that a plan node reads, if it is this one; or else NIL. */
extern List *bk_rollups_read_by(const PlanState *state);

#endif
