/*
 * A rollup's view names its table in a WITH query that is never run. If that is a Citus table,
 * Citus takes the plan over, and computes every group before it applies the reader's conditions. So
 * the WITH queries are taken out first. A query that is planned before this module has loaded is
 * only slower.
 */
#include "prelude.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/guc.h"

#include "rollup/define/rollup.h"
#include "rollup/shards/reading.h"

static planner_hook_type citus_planner;

static bool
is_unused(const CommonTableExpr *with, const char *name)
{
	return with->cterefcount == 0 && strcmp(with->ctename, name) == 0 &&
		   castNode(Query, with->ctequery)->commandType == CMD_SELECT;
}

static bool
remove_definitions(Node *node, void *unused)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, remove_definitions, unused);

	Query *query = (Query *) node;

	if (list_length(query->cteList) == 2 && is_unused(linitial(query->cteList), BK_QUERY_CTE) &&
		is_unused(lsecond(query->cteList), BK_DEFINITION_CTE))
		query->cteList = NIL;
	return query_tree_walker(query, remove_definitions, unused, 0);
}

static PlannedStmt *
plan_without_definitions(Query *query, const char *text, int options, ParamListInfo parameters)
{
	(void) remove_definitions((Node *) query, NULL);
	return citus_planner(query, text, options, parameters);
}

/* Citus is always the first module to load. */
void
bk_shard_reading_init(void)
{
	if (planner_hook == NULL || GetConfigOption("citus.version", true, false) == NULL)
		return;
	citus_planner = planner_hook;
	planner_hook = plan_without_definitions;
}
