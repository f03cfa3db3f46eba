/* A rollup that 1.1 made. */
#ifndef BITKIT_UPGRADE_OLD_ROLLUP_H
#define BITKIT_UPGRADE_OLD_ROLLUP_H

#include "nodes/primnodes.h"

/* Its view names the rest in its call of bitkit_rollup_check(). */
typedef struct BkOldRollup
{
	Oid view;
	bool keeps_history;
	Oid query_view;
	Oid parts;
	Oid marks;
} BkOldRollup;

/* False if the view is not one. */
extern bool bk_read_old_rollup(Oid view, BkOldRollup *old);

extern void bk_migrate_rollups(void);

#endif
