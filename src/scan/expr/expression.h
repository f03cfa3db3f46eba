/*
 * Expressions that are evaluated for a whole batch at once. A part of an expression sees exactly
 * the rows that PostgreSQL's evaluator would have shown it, so it fails only where that would.
 */
#ifndef BITKIT_SCAN_EXPR_EXPRESSION_H
#define BITKIT_SCAN_EXPR_EXPRESSION_H

#include "nodes/execnodes.h"

#include "scan/read/batch.h"

/* What the expressions of one plan node share. */
typedef struct BkEvaluator
{
	PlanState *parent; /* NULL outside a plan */
	ExprContext *context;
	double rows;          /* an estimate, for each scan */
	MemoryContext memory; /* for what is worked out once a scan, such as a lookup table */
	uint64 scan;          /* tells whether such work is of this scan, and is never 0 */
} BkEvaluator;

typedef struct BkExpression BkExpression;

/* Each kind of expression starts with this. */
struct BkExpression
{
	BkVector (*evaluate)(BkExpression *expression, const BkBatch *batch);
	BkEvaluator *evaluator;
	uint64 prepared_scan;
	int16 length; /* of the result's type */
	bool by_value;
};

extern BkEvaluator *bk_evaluator_create(PlanState *parent, double rows);

/* A memory context for the vectors of one batch at a time. */
extern MemoryContext bk_vector_memory(void);

/* Ends a scan. The next one evaluates parameters and stable functions again. */
extern void bk_evaluator_reset(BkEvaluator *evaluator);

/* The caller must also give `node` to ExecInitExpr(), which checks the right to call functions. */
extern BkExpression *bk_expression_compile(BkEvaluator *evaluator, Expr *node);

/* The batch must not be empty. Allocates in the current memory context. */
static inline BkVector
bk_expression_evaluate(BkExpression *expression, const BkBatch *batch)
{
	Assert(batch->count > 0 && batch->count <= BK_BATCH_ROWS);
	return expression->evaluate(expression, batch);
}

/* The rest is for the kinds of expression. Each compiler returns NULL for what it cannot do. */

extern void *bk_expression_create(BkEvaluator *evaluator, const Expr *node, Size size,
								  BkVector (*evaluate)(BkExpression *, const BkBatch *));

/* True the first time that it is asked in each scan. */
static inline bool
bk_expression_needs_preparing(BkExpression *expression)
{
	bool is_stale = expression->prepared_scan != expression->evaluator->scan;

	expression->prepared_scan = expression->evaluator->scan;
	return is_stale;
}

/* Whether a vector of the operand takes little memory, however large its values are. */
extern bool bk_expression_is_light(Expr *operand);

extern BkExpression *bk_compile_boolean_array(BkEvaluator *evaluator, ArrayExpr *node);
extern BkExpression *bk_compile_call(BkEvaluator *evaluator, Expr *node);
extern BkExpression *bk_compile_case(BkEvaluator *evaluator, CaseExpr *node);
extern BkExpression *bk_compile_in_list(BkEvaluator *evaluator, ScalarArrayOpExpr *node);
extern BkExpression *bk_compile_logic(BkEvaluator *evaluator, BoolExpr *node);
extern BkExpression *bk_compile_lookup(BkEvaluator *evaluator, Expr *node);
extern BkExpression *bk_compile_null_test(BkEvaluator *evaluator, NullTest *node);
extern BkExpression *bk_compile_stepwise(BkEvaluator *evaluator, Expr *node);
extern BkExpression *bk_compile_translation(BkEvaluator *evaluator, CaseExpr *node);

/* These two use PostgreSQL's evaluator, once a scan and once a row, and take any expression. */
extern BkExpression *bk_compile_fixed(BkEvaluator *evaluator, Expr *node);
extern BkExpression *bk_compile_by_row(BkEvaluator *evaluator, Expr *node);

#endif
