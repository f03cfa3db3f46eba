/* Deciding whether the batch scan can answer a query exactly. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/typcache.h"

#include "common/probe.h"
#include "scan/catalog.h"
#include "scan/plan/query.h"
#include "scan/read/page_range.h"

/* A test of each row's key against one value. A search among stored values does not count. */
static bool
is_probe(Node *node)
{
	PGFunction address = bk_own_function(bk_called_function(node));
	List *arguments = bk_call_arguments(node);
	ListCell *item;

	if (!bk_is_probe(address))
		return false;
	foreach (item, arguments)
		if (contain_var_clause(lfirst(item)) !=
			(foreach_current_index(item) == bk_find_batch_form(address)->column))
			return false;
	return true;
}

static bool
contains_probe(Node *node, void *unused)
{
	return node != NULL && (is_probe(node) || expression_tree_walker(node, contains_probe, unused));
}

static bool
has_fixed_parameters(const Aggref *aggregate, const BkBuilder *builder)
{
	return !contain_var_clause((Node *) list_copy_tail(aggregate->args, builder->columns));
}

/* Whether all the aggregates are supported, and they or the filters give bitkit a reason to act. */
static bool
takes_aggregates(const BkScanQuery *query, List *filters)
{
	bool uses_bitkit = false;
	ListCell *item;

	foreach (item, query->aggregates)
	{
		Aggref *aggregate = lfirst(item);

		if (aggregate->aggorder != NIL || aggregate->aggdistinct != NIL)
			return false;
		if (bk_scan_total_kind(aggregate) != BK_TOTAL_NONE)
		{
			uses_bitkit |= contains_probe((Node *) aggregate->aggfilter, NULL);
			continue;
		}

		const BkBuilder *builder = bk_scan_builder(aggregate);

		if (builder == NULL || !has_fixed_parameters(aggregate, builder) ||
			(aggregate->aggtranstype == INTERNALOID && query->keys->exprs != NIL))
			return false;
		uses_bitkit = true;
	}
	return uses_bitkit || contains_probe((Node *) filters, NULL);
}

static bool
add_key(BkScanQuery *query, Expr *key, Index reference, Oid equality)
{
	if (bk_scan_equality(equality, exprCollation((Node *) key)) == BK_EQUALITY_OTHER ||
		expression_returns_set((Node *) key))
		return false;

	/* The plan could not declare the parameters of such a key: see without_columns(). */
	if (!IsA(key, Const) && !contain_var_clause((Node *) key))
		return false;
	add_column_to_pathtarget(query->keys, key, reference);
	query->equalities = lappend_oid(query->equalities, equality);
	return true;
}

/* What the target list and HAVING need beside the keys: aggregates, and ungrouped columns. */
static bool
collect_inputs(Node *node, void *context)
{
	BkScanQuery *query = context;

	if (node == NULL || list_member(query->keys->exprs, node))
		return false;
	if (IsA(node, Aggref))
	{
		query->aggregates = list_append_unique(query->aggregates, node);
		return false;
	}

	/* A column that the primary key determines splits no group when it is made a key. */
	if (IsA(node, Var))
		return !add_key(query, (Expr *) node, 0,
						lookup_type_cache(exprType(node), TYPECACHE_EQ_OPR)->eq_opr);
	if (IsA(node, GroupingFunc) || IsA(node, PlaceHolderVar))
		return true;
	return expression_tree_walker(node, collect_inputs, context);
}

/* Batches change the order of calls, and hold neither system columns nor whole rows. */
static bool
runs_in_batches(List *expressions, Index table)
{
	ListCell *item;

	if (contain_volatile_functions((Node *) expressions))
		return false;
	foreach (item, pull_var_clause((Node *) expressions,
								   PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS))
	{
		Var *column = lfirst(item);

		if (!IsA(column, Var) || (Index) column->varno != table || column->varattno <= 0)
			return false;
	}
	return true;
}

BkScanQuery *
bk_scan_match_query(PlannerInfo *root, RelOptInfo *table, PathTarget *target, List *having)
{
	Query *parse = root->parse;
	BkScanQuery *query = palloc0(sizeof(BkScanQuery));
	ListCell *item;

	query->keys = create_empty_pathtarget();
	query->having = having;
	foreach (item, parse->groupClause)
	{
		SortGroupClause *clause = lfirst(item);
		Node *key = get_sortgroupclause_expr(clause, root->processed_tlist);

		if (!add_key(query, (Expr *) key, clause->tleSortGroupRef, clause->eqop))
			return NULL;
	}
	if (collect_inputs((Node *) target->exprs, query) || collect_inputs((Node *) having, query))
		return NULL;

	BkPageRange range;
	List *filters =
		bk_page_range_extract(extract_actual_clauses(table->baserestrictinfo, false), &range);
	List *outputs = list_concat_copy(query->keys->exprs, query->aggregates);

	if (query->aggregates == NIL || !takes_aggregates(query, filters) ||
		!runs_in_batches(list_concat(filters, outputs), table->relid))
		return NULL;
	query->columns =
		list_concat_unique(NIL, pull_var_clause((Node *) outputs, PVC_RECURSE_AGGREGATES));
	return query;
}
