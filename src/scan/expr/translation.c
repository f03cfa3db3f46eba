/*
 * CASE WHEN x = 'a' THEN 1 WHEN x = 'b' THEN 2 ... END, with one column and otherwise constants.
 * No part of it can fail, so the column is read once and every row is compared with every value.
 */
#include "prelude.h"

#include "nodes/nodeFuncs.h"

#include "scan/expr/expression.h"
#include "scan/keys/words.h"
#include "server/own.h"

#define MAX_BRANCHES 64

typedef struct Branch
{
	uint64 head; /* see words.h */
	uint64 tail;
	Datum result;
} Branch;

typedef struct Translation
{
	BkExpression base;
	BkExpression *column;
	BkEquality equality;
	Datum otherwise;
	int count;
	Branch branches[FLEXIBLE_ARRAY_MEMBER];
} Translation;

static BK_VECTORIZED void
set_where_equal(Branch branch, const uint64 *restrict heads, const uint64 *restrict tails,
				int count, Datum *restrict results)
{
	for (int i = 0; i < count; i++)
	{
		uint64 keeps = -(uint64) (((heads[i] ^ branch.head) | (tails[i] ^ branch.tail)) != 0);

		results[i] = (results[i] & keeps) | (branch.result & ~keeps);
	}
}

/* The first branch that matches is applied last. */
static BkVector
evaluate_translation(BkExpression *expression, const BkBatch *batch)
{
	const Translation *translation = (Translation *) expression;
	BkVector values = bk_expression_evaluate(translation->column, batch);
	BkVector result = bk_vector_create(batch->count);
	const uint64 *words[2];
	int last = bk_word_count(translation->equality) - 1;

	(void) bk_words_of(translation->equality, values, batch->count, words);
	for (int i = 0; i < batch->count; i++)
		result.values[i] = translation->otherwise;
	for (int b = translation->count - 1; b >= 0; b--)
	{
		Branch branch = translation->branches[b];

		if (!bk_is_string(translation->equality) || !(branch.tail & BK_LONG_STRING))
		{
			set_where_equal(branch, words[0], words[last], batch->count, result.values);
			continue;
		}
		for (int i = 0; i < batch->count; i++)
			if (words[0][i] == branch.head && (words[last][i] & BK_LONG_STRING) &&
				bk_long_strings_match(translation->equality, bk_long_string_of(branch.tail),
									  values.values[i]))
				result.values[i] = branch.result;
	}
	for (int i = 0; values.nulls != NULL && i < batch->count; i++)
		if (values.nulls[i])
			result.values[i] = translation->otherwise;
	return result;
}

/* Returns false unless the node is a constant that is not NULL, and is ready for use. */
static bool
read_constant(const void *node, Datum *value)
{
	const Const *constant = (const Const *) bk_without_relabeling(node);

	if (!IsA(constant, Const) || constant->constisnull ||
		(constant->constlen == -1 && bk_is_toasted(constant->constvalue)))
		return false;
	*value = constant->constbyval ? bk_sign_extend(constant->constvalue, constant->constlen)
								  : constant->constvalue;
	return true;
}

/* The column that the branch compares with a constant, or NULL if it does anything else. */
static Node *
read_branch(const CaseExpr *node, const CaseWhen *when, BkEquality *equality, Branch *branch)
{
	const OpExpr *test = (const OpExpr *) when->expr;
	const uint64 *words[2];
	Datum value;

	if (!is_opclause(test) || list_length(test->args) != 2 ||
		!read_constant(lsecond(test->args), &value) ||
		!read_constant(when->result, &branch->result))
		return NULL;
	*equality = bk_operator_equality(test->opno, test->inputcollid);
	if (*equality == BK_EQUALITY_OTHER)
		return NULL;
	(void) bk_words_of(*equality, (BkVector){&value, NULL}, 1, words);
	branch->head = *words[0];
	branch->tail = *words[bk_word_count(*equality) - 1];

	Node *operand = bk_without_relabeling(linitial(test->args));

	if (node->arg != NULL && IsA(operand, CaseTestExpr))
		operand = bk_without_relabeling((Node *) node->arg);
	return IsA(operand, Var) ? operand : NULL;
}

BkExpression *
bk_compile_translation(BkEvaluator *evaluator, CaseExpr *node)
{
	int count = list_length(node->args);
	Node *column = NULL;

	if (count > MAX_BRANCHES ||
		(node->arg != NULL && !IsA(bk_without_relabeling((Node *) node->arg), Var)))
		return NULL;

	Translation *translation =
		bk_expression_create(evaluator, (Expr *) node, sizeof(Translation) + count * sizeof(Branch),
							 evaluate_translation);

	for (int b = 0; b < count; b++)
	{
		BkEquality equality = BK_EQUALITY_OTHER;
		Node *operand =
			read_branch(node, list_nth(node->args, b), &equality, &translation->branches[b]);

		if (operand == NULL ||
			(b > 0 && (equality != translation->equality || !equal(operand, column))))
			return NULL;
		column = operand;
		translation->equality = equality;
	}
	if (!read_constant(node->defresult, &translation->otherwise))
		return NULL;
	translation->count = count;
	translation->column = bk_expression_compile(evaluator, (Expr *) column);
	return &translation->base;
}
