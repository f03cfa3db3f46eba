/* The query that reads a funnel report's source. */
#ifndef BITKIT_AUDIENCE_FUNNEL_REPORT_QUERY_H
#define BITKIT_AUDIENCE_FUNNEL_REPORT_QUERY_H

#include "datatype/timestamp.h"
#include "utils/jsonb.h"

#include "audience/funnel_report/summary.h"

/* The arguments of bitkit_funnel. Names of columns and events are as the user wrote them. */
typedef struct BkFunnelRequest
{
	Oid source;
	const char *id;
	const char *at;
	const char *event;
	const char *breakdown; /* NULL for none */
	List *steps;
	List *excluded;
	BkOrdering ordering;
	uint64 within;
	TimestampTz since; /* infinite for no bound */
	TimestampTz until;
	Jsonb *keys;    /* NULL for none */
	Oid dictionary; /* InvalidOid for none */
} BkFunnelRequest;

/* Checks the request against the source, and reads that with the caller's rights. */
extern BkFunnelSummary *bk_summarize_funnel(const BkFunnelRequest *request);

#endif
