/*
 * What the people of each label did. Its bytes take the summary from the aggregate to the report,
 * and are never stored. The summaries of different people add up by concatenation.
 */
#ifndef BITKIT_AUDIENCE_FUNNEL_REPORT_SUMMARY_H
#define BITKIT_AUDIENCE_FUNNEL_REPORT_SUMMARY_H

#include "audience/funnel_report/best.h"
#include "common/keys.h"
#include "roaring/core/accumulator.h"
#include "scan/keys/table.h"

typedef struct BkStepSummary
{
	/* For all who reached the step, the microseconds since their start. Step 1 has none. */
	BkPending durations;

	/* Those who got no further: how many, and their ids or else what bk_write_key() wrote. */
	int64 stopped;
	BkAccumulator ids;
	StringInfoData keys;
} BkStepSummary;

typedef struct BkFunnelSummary
{
	const BkFunnelRules *rules;
	BkKeyType id_type;
	MemoryContext memory;
	BkKeyTable *labels;
	List *steps; /* for each label an array of BkStepSummary, or NULL while nobody has it */
} BkFunnelSummary;

/* It lives in the current memory context. Without a breakdown its one label is NULL. */
extern BkFunnelSummary *bk_summary_create(const BkFunnelRules *rules, BkKeyType id_type);

/* Whether the people are told apart by more than their count. */
static inline bool
bk_summary_has_members(const BkFunnelSummary *summary)
{
	return summary->rules->lists_keys || summary->id_type == BK_KEY_INTEGER;
}

extern BkStepSummary *bk_summary_of_label(BkFunnelSummary *summary, uint32 label);

/* As ORDER BY would compare them. */
extern int bk_compare_labels(const BkFunnelSummary *summary, uint32 a, uint32 b);

/* `key` is used only if the summary has members. */
extern void bk_summary_add(BkFunnelSummary *summary, uint32 label, const BkBestChain *chain,
						   Datum key);

/* Raises 54000 if a summary of so many bytes is too large. */
extern void bk_check_summary_size(double bytes);

extern bytea *bk_summary_write(BkFunnelSummary *summary);
extern void bk_summary_read(BkFunnelSummary *summary, const bytea *bytes);

#endif
