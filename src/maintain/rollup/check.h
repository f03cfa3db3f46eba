/* Whether a rollup can be trusted. Each answer is a sentence on the fault, or NULL. */
#ifndef BITKIT_MAINTAIN_ROLLUP_CHECK_H
#define BITKIT_MAINTAIN_ROLLUP_CHECK_H

#include "maintain/rollup/rollup.h"

/* Whether triggers can see every change to one of the source's tables. */
extern const char *bk_table_fault(const BkRollup *rollup, Oid table);

/* Whether the owner may see all rows of the source, and put triggers on it. */
extern const char *bk_rights_fault(const BkRollup *rollup);

/* Whatever makes reads fail now. */
extern const char *bk_rollup_fault(BkRollup *rollup, bool *snapshot_is_too_old);

#endif
