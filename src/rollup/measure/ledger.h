/* Adding up how many rows each id has, and their sum. */
#ifndef BITKIT_ROLLUP_MEASURE_LEDGER_H
#define BITKIT_ROLLUP_MEASURE_LEDGER_H

#include "bsi/core/accumulator.h"
#include "rollup/measure/loose.h"
#include "rollup/measure/measure.h"

/* The counts and sums of some parts, while they are added up. */
typedef struct BkLedger
{
	const BkMeasure *measure;
	const BkSet *only; /* the ids that matter, or NULL for all */
	BkBsiAccumulator counts;
	BkBsiAccumulator sums;
	bool has_sums;
} BkLedger;

extern BkLedger *bk_open_ledger(const BkMeasure *measure, const BkSet *only);
extern void bk_ledger_enter(BkLedger *ledger, BkLooseId item);

/* `loose` has the loose ids of the parts. */
extern BkLedger *bk_ledger_of(const BkMeasure *measure, const BkPart *parts, int count,
							  const BkLooseIds *loose, const BkSet *only);

/* Those that are not 0. */
extern BkBsi bk_ledger_counts(BkLedger *ledger);

extern void bk_write_ledger(BkLedger *ledger, BkPart into);

#endif
