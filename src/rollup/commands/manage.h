/* What the commands on a rollup share. */
#ifndef BITKIT_ROLLUP_COMMANDS_MANAGE_H
#define BITKIT_ROLLUP_COMMANDS_MANAGE_H

#include "rollup/define/rollup.h"

/* The rollup in a function's first argument. The caller must own it, and be able to write. */
extern BkRollup *bk_managed_rollup(FunctionCallInfo fcinfo, const char *function);

/* Raises 55000 if it has history, unless the second argument is true. `more` ends the hint. */
extern void bk_require_discard(const BkRollup *rollup, FunctionCallInfo fcinfo, const char *action,
							   const char *more);

/* Returns how many fewer parts there are. */
extern int64 bk_compact_rollup(Oid view);

extern void bk_drop_rollup(const BkRollup *rollup);

#endif
