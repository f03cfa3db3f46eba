/* Joining groups and rows to a small table by one of the rollup's keys. */
#ifndef BITKIT_ROLLUP_ANSWER_DIMENSION_H
#define BITKIT_ROLLUP_ANSWER_DIMENSION_H

#include "rollup/answer/plan.h"
#include "scan/expr/expression.h"
#include "scan/node/feed.h"

typedef struct BkDimension BkDimension;

extern BkDimension *bk_dimension_create(const BkDimensionPlan *plan, BkFeed *feed,
										BkEvaluator *evaluator);

/* Reads the table into the current memory context. Returns false if it is too large. */
extern bool bk_dimension_load(BkDimension *dimension);

/* `width` is the number of a row's columns. The sink may leave garbage in the current context. */
typedef void (*BkJoinedSink)(BkBatch rows, int width, void *argument);

/* The rows must be arrays, as in scan/read/rows.h. The table's columns are appended to each. */
extern void bk_dimension_join(BkDimension *dimension, BkBatch rows, int width, BkVector values,
							  BkJoinedSink sink, void *argument);

#endif
