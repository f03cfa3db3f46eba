/* Compaction replaces parts of one group by their merge. It never waits, and changes no answer. */
#ifndef BITKIT_ROLLUP_STORE_COMPACT_H
#define BITKIT_ROLLUP_STORE_COMPACT_H

#include "rollup/store/parts.h"

/* Called for each part that a writer adds. Now and then it merges that group's smaller parts. */
extern void bk_compact_after_write(BkParts *parts, BkPart written, uint32 salt);

/* Merges the parts of each group into one, for one label or for all. Returns how many fewer there
 * are. */
#define BK_ALL_LABELS (-1)
extern int64 bk_compact_fully(BkParts *parts, int64 label);

#endif
