/* The events of a funnel, and their order. */
#ifndef BITKIT_AUDIENCE_FUNNEL_EVENT_H
#define BITKIT_AUDIENCE_FUNNEL_EVENT_H

#include "common/sort.h"

#define BK_MAX_FUNNEL_STEPS 32

/* Packed into 20 bytes, because the time goes into moving events about. */
typedef struct __attribute__((packed, aligned(4))) BkEvent
{
	uint64 id;
	uint64 time; /* see bk_event_time() */
	uint32 what; /* in rb_funnel_agg, a bit for each step that it is; see BkFunnelRules too */
} BkEvent;

StaticAssertDecl(sizeof(BkEvent) == BK_SORT_RECORD_BYTES, "events are sorted as records");

/* Shifts a signed time so that it is ordered as unsigned, and a difference cannot overflow. */
static inline uint64
bk_event_time(int64 at)
{
	return (uint64) at ^ (UINT64CONST(1) << 63);
}

static inline bool
bk_event_precedes(const BkEvent *a, const BkEvent *b)
{
	return ((uint128) a->id << 64 | a->time) < ((uint128) b->id << 64 | b->time);
}

/* Takes the next few events of a sorted stream. */
typedef void (*BkEventConsumer)(void *argument, const BkEvent *events, Size count);

#endif
