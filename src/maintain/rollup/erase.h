/* Taking groups and ids out of a rollup whose rows cannot do it. */
#ifndef BITKIT_MAINTAIN_ROLLUP_ERASE_H
#define BITKIT_MAINTAIN_ROLLUP_ERASE_H

#include "executor/tuptable.h"

#include "roaring/core/set.h"

/* Deletes the group that a row of the view shows. False if somebody else already has. */
extern bool bk_expire_group(Oid view, TupleTableSlot *row);

/* Marks a gap in the rollups, or in one, that still count rows by these numbers of a dictionary. */
extern void bk_notice_deleted_keys(Oid dictionary, const BkSet *ids, Oid only_view);

#endif
