/* Following, or marking a gap after, the commands that maintain/ddl.h reports. */
#ifndef BITKIT_MAINTAIN_ROLLUP_EVENTS_H
#define BITKIT_MAINTAIN_ROLLUP_EVENTS_H

#include "maintain/ddl.h"

extern void bk_rollups_after_ddl(const BkDdl *change);

#endif
