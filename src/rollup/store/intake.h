/* Turning a writer's changed rows into parts. These are the three functions of a BkFollowerKind. */
#ifndef BITKIT_ROLLUP_STORE_INTAKE_H
#define BITKIT_ROLLUP_STORE_INTAKE_H

#include "follow/follower.h"

extern void *bk_open_rollup_intake(BkFollower *follower, Relation table);
extern void bk_take_rollup_rows(void *intake, const BkBatch *old_rows, const BkBatch *new_rows);
extern void bk_close_rollup_intake(void *intake);

#endif
