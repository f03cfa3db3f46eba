/* The span of time around a given one in which a step function keeps its value. */
#ifndef BITKIT_SCAN_TIME_SPANS_H
#define BITKIT_SCAN_TIME_SPANS_H

#include "nodes/execnodes.h"

#include "scan/time/steps.h"

/* Of dates or of timestamps. Both ends are included. */
typedef struct BkSpan
{
	int64 first;
	int64 last;
} BkSpan;

typedef struct BkSpanFinder BkSpanFinder;

/* `type` is that of the column. `parent` may be NULL. */
extern BkSpanFinder *bk_span_finder(const List *chains, Oid type, PlanState *parent);

/* Evaluates the steps' arguments. It comes first, and again whenever they may have changed. */
extern void bk_span_finder_prepare(BkSpanFinder *finder, ExprContext *context);

/* It need not be the longest such span. At worst it is the time alone. */
extern BkSpan bk_steady_span(const BkSpanFinder *finder, int64 time);

#endif
