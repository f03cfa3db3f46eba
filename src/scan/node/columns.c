/* A placeholder is a parameter of a kind that the planner has finished with by now. */
#include "prelude.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "scan/node/columns.h"

#define BATCH_VARNO 1

static Node *
to_placeholders(Node *node, void *columns)
{
	ListCell *item;

	if (node == NULL || IsA(node, Const))
		return node;
	foreach (item, (List *) columns)
		if (equal(lfirst(item), node))
		{
			Param *placeholder = makeNode(Param);

			placeholder->paramkind = PARAM_SUBLINK;
			placeholder->paramid = foreach_current_index(item) + 1;
			placeholder->paramtype = exprType(node);
			placeholder->paramtypmod = exprTypmod(node);
			placeholder->paramcollid = exprCollation(node);
			placeholder->location = -1;
			return (Node *) placeholder;
		}
	return expression_tree_mutator(node, to_placeholders, columns);
}

Node *
bk_to_placeholders(Node *expression, const List *columns)
{
	return to_placeholders(expression, (void *) columns);
}

static Node *
from_placeholders(Node *node, void *unused)
{
	const Param *placeholder = (const Param *) node;

	if (node == NULL || !IsA(node, Param) || placeholder->paramkind != PARAM_SUBLINK)
		return expression_tree_mutator(node, from_placeholders, unused);
	return (Node *) makeVar(BATCH_VARNO, (AttrNumber) placeholder->paramid, placeholder->paramtype,
							placeholder->paramtypmod, placeholder->paramcollid, 0);
}

Node *
bk_from_placeholders(Node *expression)
{
	return from_placeholders(expression, NULL);
}

static Node *
as_outer_columns(Node *node, void *unused)
{
	Node *copy = expression_tree_mutator(node, as_outer_columns, unused);

	if (copy != NULL && IsA(copy, Var) && ((Var *) copy)->varno == BATCH_VARNO)
		((Var *) copy)->varno = OUTER_VAR;
	return copy;
}

/* A final node has no such input, but EXPLAIN has shown its subqueries under the partial node. */
void
bk_name_subquery_arguments(PlanState *node)
{
	ListCell *item;

	foreach (item, node->subPlan)
	{
		SubPlanState *subquery = lfirst(item);

		subquery->subplan = (SubPlan *) as_outer_columns((Node *) subquery->subplan, NULL);
	}
}

List *
bk_columns_read(Node *expression, const List *columns)
{
	return list_concat_unique(
		NIL, pull_var_clause(columns != NIL ? bk_to_placeholders(expression, columns) : expression,
							 PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS));
}
