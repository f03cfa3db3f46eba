/*
 * Dividing a rollup's groups by their times. A group is *whole* if the query cannot tell its rows
 * apart by their times. The *edges* are the ranges of time that must be read from the table.
 */
#ifndef BITKIT_ROLLUP_ANSWER_TIMES_H
#define BITKIT_ROLLUP_ANSWER_TIMES_H

#include "rollup/answer/plan.h"
#include "rollup/read/groups.h"
#include "scan/expr/expression.h"
#include "scan/time/spans.h"

typedef struct BkTimes BkTimes;

extern BkTimes *bk_times_create(const BkTimePlan *plan, const BkRollupQuery *query,
								BkEvaluator *evaluator);

/* Starts a scan, in the current memory context. Returns BkKeyConditions that the range implies. */
extern List *bk_times_start(BkTimes *times);

/* The first pass shows it each group. Returns false if the times of one cannot be told. */
extern bool bk_times_survey(BkTimes *times, const BkPart *parts, int count);

/* Ends the first pass. The edges are in order. */
extern int bk_times_edges(BkTimes *times, const BkSpan **edges);

/* In the second pass: a time that stands for all of a group's, unless the table must give it. */
extern bool bk_time_of_group(BkTimes *times, const BkPart *parts, int count, NullableDatum *time);

#endif
