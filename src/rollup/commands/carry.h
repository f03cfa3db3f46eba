/* Carrying a rollup's history over to the parts of another query. */
#ifndef BITKIT_ROLLUP_COMMANDS_CARRY_H
#define BITKIT_ROLLUP_COMMANDS_CARRY_H

#include "rollup/define/design.h"

typedef struct BkCarry BkCarry;

/*
 * Decides where each key and measure comes from, and raises 0A000 if the history would not fit.
 * With `is_same_text` the two queries differ only in the types of the table's columns.
 */
extern BkCarry *bk_plan_carry(BkRollup *old, const BkDesign *design, bool is_same_text);

/* Copies the parts that are there now. Writers may go on adding parts, but nobody may rewrite any.
 */
extern void bk_carry_parts(BkCarry *carry, BkRollup *storage);

/* Copies the parts that have come since. Nobody may be writing any more. */
extern void bk_finish_carry(BkCarry *carry, BkRollup *storage);

#endif
