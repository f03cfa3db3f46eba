/* Runs read-only queries through SPI, and keeps their plans for the rest of the session. */
#ifndef BITKIT_AUDIENCE_SEGMENT_PLANS_H
#define BITKIT_AUDIENCE_SEGMENT_PLANS_H

#include "nodes/params.h"
#include "tcop/dest.h"

/* Sends the rows of `query` to `receiver`, with the caller's rights and snapshot. */
extern void bk_run_kept_plan(const char *query, ParamListInfo parameters, DestReceiver *receiver);

/* The same with a plan that is made for these parameters, and is not kept. */
extern void bk_run_new_plan(const char *query, ParamListInfo parameters, DestReceiver *receiver);

#endif
