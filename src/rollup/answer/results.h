/* The rows of the result, once every table has been read. */
#ifndef BITKIT_ROLLUP_ANSWER_RESULTS_H
#define BITKIT_ROLLUP_ANSWER_RESULTS_H

#include "rollup/answer/reading.h"

typedef struct BkResults BkResults;

/* They live in the current memory context. NULL if the ids cannot be listed. */
extern BkResults *bk_results_create(const BkAnswerPlan *plan, BkReading *main,
									const List *partners);
extern void bk_results_end(BkResults *results);

/* The types of the columns that the plan's target reads. */
extern TupleDesc bk_result_columns(const BkAnswerPlan *plan);

/* The values last until the next call, or with the current memory context. */
extern bool bk_next_result(BkResults *results, Datum *values, bool *nulls);

#endif
