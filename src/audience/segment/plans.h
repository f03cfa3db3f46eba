/* Runs read-only queries through SPI, and keeps their plans for the rest of the session. */
#ifndef BITKIT_AUDIENCE_SEGMENT_PLANS_H
#define BITKIT_AUDIENCE_SEGMENT_PLANS_H

#include "nodes/params.h"
#include "tcop/dest.h"

/*
 * Sends the rows of `query` to `receiver`, with the caller's rights and snapshot. `plan_option` is
 * CURSOR_OPT_GENERIC_PLAN or CURSOR_OPT_CUSTOM_PLAN, and must always be the same for one query.
 */
extern void bk_run_kept_plan(const char *query, int plan_option, ParamListInfo parameters,
							 DestReceiver *receiver);

#endif
