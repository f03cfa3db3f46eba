/* Deciding whether the batch scan can answer a query exactly. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/typcache.h"

#include "common/probe.h"
#include "compat/citus.h"
#include "planner/scan/query.h"
#include "scan/expr/lookup.h"
#include "scan/group/catalog.h"
#include "scan/node/columns.h"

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
	return bk_columns_read((Node *) list_copy_tail(aggregate->args, builder->columns), NIL) == NIL;
}

static bool
takes_aggregate(const BkGrouping *grouping, const Aggref *aggregate)
{
	aggregate = bk_unwrap_partial(aggregate);
	if (aggregate->aggorder != NIL)
		return false;
	if (aggregate->aggdistinct != NIL)
		return grouping->is_accelerated && bk_distinct_equality(aggregate) != BK_EQUALITY_OTHER;
	if (bk_scan_total_kind(aggregate) != BK_TOTAL_NONE)
		return true;

	const BkBuilder *builder = bk_scan_builder(aggregate);

	return builder != NULL && has_fixed_parameters(aggregate, builder) &&
		   (aggregate->aggtranstype != INTERNALOID || grouping->keys == NIL);
}

/* Batches change the order of calls. */
bool
bk_scan_takes(const BkGrouping *grouping)
{
	bool uses_bitkit = grouping->is_accelerated;
	ListCell *item;

	foreach (item, grouping->aggregates)
	{
		Aggref *aggregate = lfirst(item);

		if (!takes_aggregate(grouping, aggregate))
			return false;
		uses_bitkit = uses_bitkit || bk_scan_total_kind(aggregate) == BK_TOTAL_NONE ||
					  contains_probe((Node *) aggregate->aggfilter, NULL);
	}
	return (uses_bitkit ||
			contains_probe(
				(Node *) extract_actual_clauses(grouping->input->baserestrictinfo, false), NULL)) &&
		   !bk_depends_on_call_order((Node *) grouping->aggregates);
}

/* A batch holds neither system columns nor whole rows. */
bool
bk_filters_run_in_batches(List *filters)
{
	ListCell *item;

	foreach (item, bk_columns_read((Node *) filters, NIL))
		if (!IsA(lfirst(item), Var) || lfirst_node(Var, item)->varattno <= 0)
			return false;
	return !contain_volatile_functions((Node *) filters);
}
