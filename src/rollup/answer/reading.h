/* Reading one table of a query: from its rollup and the edges, or else from a child plan. */
#ifndef BITKIT_ROLLUP_ANSWER_READING_H
#define BITKIT_ROLLUP_ANSWER_READING_H

#include "rollup/answer/states.h"
#include "rollup/answer/work.h"
#include "scan/node/feed.h"

typedef struct BkReading
{
	const BkReadingPlan *plan;
	BkEvaluator *evaluator;
	BkFeed *feed; /* NULL if there is a rollup */
	BkWorkshop shop;

	/* Made when they are first needed. */
	BkGroupScan *scan;
	struct BkTimes *times;
	List *gates;
	List *key_values;
	List *safe_conditions;
	BkWork *group_work;
	BkWork *row_work;

	uint32 unmatched_group; /* under a left join, the one that a row of NULLs is in */
	int64 groups_read;
	int64 rows_read;
} BkReading;

extern BkReading *bk_reading_create(const BkReadingPlan *plan, BkEvaluator *evaluator, BkFeed *feed,
									List *dimensions);

/* These two return NULL, or a sentence on why the table must answer instead. */
extern const char *bk_reading_open(BkReading *reading);

/* Fills the workshop, in the current memory context. The edges may cost up to `budget`. */
extern const char *bk_reading_run(BkReading *reading, Cost budget);

extern void bk_reading_end(BkReading *reading);

#endif
