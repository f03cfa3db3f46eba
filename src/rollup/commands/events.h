/* Keeping a rollup's relations together through ALTER VIEW and DROP. */
#ifndef BITKIT_ROLLUP_COMMANDS_EVENTS_H
#define BITKIT_ROLLUP_COMMANDS_EVENTS_H

#include "follow/ddl.h"

extern const BkDdlListener bk_rollup_listener;

#endif
