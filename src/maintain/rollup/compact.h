/* Compaction replaces parts of one group by their merge. It never waits, and changes no answer. */
#ifndef BITKIT_MAINTAIN_ROLLUP_COMPACT_H
#define BITKIT_MAINTAIN_ROLLUP_COMPACT_H

#include "maintain/rollup/parts.h"

/* Called for each part that a writer adds. Now and then it merges that group's smaller parts. */
extern void bk_compact_after_write(BkParts *parts, BkPartFilter group, Size written, bool removes);

/* Merges the parts of each group into one. Returns how many fewer there are. */
extern int64 bk_compact_fully(BkParts *parts, BkPartFilter filter);

#endif
