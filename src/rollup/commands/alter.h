/* Giving a rollup new relations. */
#ifndef BITKIT_ROLLUP_COMMANDS_ALTER_H
#define BITKIT_ROLLUP_COMMANDS_ALTER_H

#include "rollup/define/design.h"

/* Replaces the relations behind the view by empty ones. */
extern void bk_renew_storage(BkRollup *rollup);

/*
 * Makes a view read `storage`. If its columns do not allow that, it is dropped and created again,
 * with its grants and comments. No trigger of bitkit's may name it.
 */
extern void bk_replace_view(Oid view, BkRollup *storage, const BkDesign *design);

#endif
