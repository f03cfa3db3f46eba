/* Erasing groups and people from a rollup's history. */
#ifndef BITKIT_ROLLUP_COMMANDS_ERASE_H
#define BITKIT_ROLLUP_COMMANDS_ERASE_H

#include "executor/tuptable.h"

#include "rollup/define/rollup.h"

/* `row` is one of the view's. Returns whether its group had any history. */
extern bool bk_expire_group(Oid view, TupleTableSlot *row);

/* Erases a number from each column in which a rollup with history holds the dictionary's numbers.
 */
extern void bk_forget_number(Oid dictionary, int32 number);

#endif
