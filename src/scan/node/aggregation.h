/* Evaluating keys, FILTERs and arguments on batches, and handing them to the groups. */
#ifndef BITKIT_SCAN_NODE_AGGREGATION_H
#define BITKIT_SCAN_NODE_AGGREGATION_H

#include "scan/expr/expression.h"
#include "scan/group/groups.h"

/* A Var's number in any of its expressions is that of a column of the batches. */
typedef struct BkAggregation
{
	BkEvaluator *evaluator;
	BkGroups *groups;
	List *keys;
	List *inputs; /* of each reducer */
	MemoryContext vectors;
	int slice_rows;
} BkAggregation;

/* `equalities` are integers. `rows` is an estimate. */
extern BkAggregation *bk_aggregation_create(PlanState *parent, const List *keys,
											const List *equalities, double rows);

/* `filter` may be NULL. */
extern void bk_aggregation_add_reducer(BkAggregation *aggregation, BkReducer *reducer,
									   const List *arguments, Expr *filter);

/* Compiles one more expression for the same batches, after checking the right to call its
 * functions. */
extern BkExpression *bk_aggregation_compile(BkAggregation *aggregation, Expr *expression);

/* Takes some rows off the front of a batch. The caller must then see to the groups' memory. */
extern void bk_aggregation_take_rows(BkAggregation *aggregation, BkBatch *rest);

/* Takes them all, and spills as it must. */
extern void bk_aggregation_add_batch(BkAggregation *aggregation, BkBatch batch);

/* Stores the keys and the results of one more group, or returns false. See bk_groups_next(). */
extern bool bk_aggregation_store_group(BkAggregation *aggregation, TupleTableSlot *slot);

extern void bk_aggregation_reset(BkAggregation *aggregation);

/* A vector for each expression from the `first` on. */
extern BkVector *bk_evaluate_all(const List *expressions, int first, const BkBatch *batch);

/* Narrows the batch, and its rows' group numbers if there are any, to what passes a FILTER. */
extern void bk_apply_filter(BkExpression *filter, BkBatch *batch, BkRowGroups *groups);

#endif
