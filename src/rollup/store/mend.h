/* Making a rollup match chunks whose rows have changed unseen. */
#ifndef BITKIT_ROLLUP_STORE_MEND_H
#define BITKIT_ROLLUP_STORE_MEND_H

#include "rollup/store/parts.h"

/* Works in the active snapshot. Returns why it could not, and has then changed nothing. */
extern BkProblem bk_mend_leaves(BkParts *parts, const List *leaves, const List *records);

#endif
