/* A person's one chain: the earliest start that gets furthest, each step as early as it can be. */
#ifndef BITKIT_AUDIENCE_FUNNEL_REPORT_BEST_H
#define BITKIT_AUDIENCE_FUNNEL_REPORT_BEST_H

#include "audience/funnel_report/rules.h"

typedef struct BkBestChain
{
	int depth;            /* 0 if the person never starts */
	const BkEvent *start; /* the first event of the instant at which it starts */
	uint64 times[BK_MAX_FUNNEL_STEPS];
} BkBestChain;

/* Takes one person's events, in order of time. */
extern void bk_find_best_chain(const BkFunnelRules *rules, const BkEvent *events,
							   const BkEvent *end, BkBestChain *best);

#endif
