/* What the functions that create and manage rollups share. */
#ifndef BITKIT_MAINTAIN_ROLLUP_MANAGE_H
#define BITKIT_MAINTAIN_ROLLUP_MANAGE_H

#include "maintain/rollup/rollup.h"

/* The rollup in argument 0. The caller must own it, and be able to write. */
extern BkRollup *bk_managed_rollup(FunctionCallInfo fcinfo, const char *function);

/* Raises 42501 unless the current user has the rights of the relation's owner. */
extern void bk_require_ownership(Oid relation);

/* Raises 0A000 if one of these tables of the source cannot be followed. */
extern void bk_require_followable(const BkRollup *rollup, const List *tables);

/* Waits out the source's writers, keeps new ones away until the commit, and lists its tables. */
extern List *bk_lock_source(const BkRollup *rollup);

#endif
