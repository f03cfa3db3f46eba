/* What a funnel report asks of a person's events. */
#ifndef BITKIT_AUDIENCE_FUNNEL_REPORT_RULES_H
#define BITKIT_AUDIENCE_FUNNEL_REPORT_RULES_H

#include "utils/array.h"

#include "audience/funnel/event.h"

typedef enum BkOrdering
{
	BK_ORDERED,
	BK_STRICT,
	BK_ANY_ORDER
} BkOrdering;

/* An event's `what` has its kind in the low bits, and above them the number of its label. */
#define BK_KIND_BITS 6
#define BK_KIND_COUNT (1 << BK_KIND_BITS)
#define BK_MAX_LABELS (1 << (32 - BK_KIND_BITS))

#define BK_KIND_OTHER 0
#define BK_KIND_EXCLUDED 1
#define BK_KIND_OF_STEP(step) (2 + (step)) /* the first step that names the event */

typedef struct BkFunnelRules
{
	BkOrdering ordering;
	uint64 within;
	uint64 until; /* chains start before this; see bk_event_time() */
	bool has_labels;
	bool lists_keys; /* a dictionary will number the people */
	int step_count;
	uint32 steps_of_kind[BK_KIND_COUNT];
} BkFunnelRules;

static inline int
bk_kind_of(const BkEvent *event)
{
	return (int) (event->what % BK_KIND_COUNT);
}

static inline uint32
bk_label_of(const BkEvent *event)
{
	return event->what >> BK_KIND_BITS;
}

static inline uint32
bk_steps_of(const BkFunnelRules *rules, const BkEvent *event)
{
	return rules->steps_of_kind[bk_kind_of(event)];
}

/* Whether the event's kind can be a chain's first. */
static inline bool
bk_opens_chain(const BkFunnelRules *rules, const BkEvent *event)
{
	return (bk_steps_of(rules, event) & (rules->ordering == BK_ANY_ORDER ? PG_UINT32_MAX : 1)) != 0;
}

/* The rules reach the aggregate, which may run on another server, as a bigint[]. */
extern ArrayType *bk_rules_to_array(const BkFunnelRules *rules);
extern BkFunnelRules bk_rules_of_array(ArrayType *array);

#endif
