/* Differences between PostgreSQL versions in query trees, and in running them. */
#ifndef BITKIT_COMPAT_EXECUTOR_H
#define BITKIT_COMPAT_EXECUTOR_H

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"

#if PG_VERSION_NUM >= 180000
#define bk_executor_run(query, count) ExecutorRun(query, ForwardScanDirection, count)
#define bk_expand_virtual_columns(node, table, index)                                              \
	expand_generated_columns_in_expr(node, table, index)
#else
#define bk_executor_run(query, count) ExecutorRun(query, ForwardScanDirection, count, false)
#define bk_expand_virtual_columns(node, table, index) (node)
#endif

/* From 18 the target list refers to grouping expressions through a range table entry, the last. */
static inline void
bk_inline_grouping(pg_attribute_unused() Query *query)
{
#if PG_VERSION_NUM >= 180000
	if (!query->hasGroupRTE)
		return;
	query->targetList = (List *) flatten_group_exprs(NULL, query, (Node *) query->targetList);
	query->havingQual = flatten_group_exprs(NULL, query, query->havingQual);
	query->rtable = list_delete_last(query->rtable);
	query->hasGroupRTE = false;
#endif
}

/* For a query whose only table this is. */
static inline void
bk_drop_permission_check(pg_attribute_unused() Query *query, RangeTblEntry *entry)
{
#if PG_VERSION_NUM >= 160000
	query->rteperminfos = NIL;
	entry->perminfoindex = 0;
#else
	entry->requiredPerms = 0;
	entry->selectedCols = NULL;
#endif
}

/* Gives the query the parser's one table, for which it asks no privilege. */
static inline void
bk_take_range_table(Query *query, ParseState *parser)
{
	query->rtable = parser->p_rtable;
#if PG_VERSION_NUM >= 160000
	query->rteperminfos = parser->p_rteperminfos;
	linitial_node(RTEPermissionInfo, query->rteperminfos)->requiredPerms = 0;
#else
	linitial_node(RangeTblEntry, query->rtable)->requiredPerms = 0;
#endif
}

/* The owner of the view through which a table is read, or InvalidOid. */
static inline Oid
bk_checked_role(pg_attribute_unused() const Scan *plan, pg_attribute_unused() EState *estate)
{
#if PG_VERSION_NUM >= 160000
	return ((const ForeignScan *) plan)->checkAsUser;
#else
	return exec_rt_fetch(plan->scanrelid, estate)->checkAsUser;
#endif
}

#if PG_VERSION_NUM >= 150000
#define bk_allow_parameters setup_parse_variable_parameters
#else
#define bk_allow_parameters parse_variable_parameters
#endif

#if PG_VERSION_NUM >= 160000
#define bk_parse_type(text, type, typmod) parseTypeString(text, type, typmod, NULL)
#else
#define bk_parse_type(text, type, typmod) parseTypeString(text, type, typmod, false)
#endif

#if PG_VERSION_NUM >= 180000
#define bk_foreign_path(root, rel, cost)                                                           \
	create_foreignscan_path(root, rel, NULL, (rel)->rows, 0, 0, cost, NIL, (rel)->lateral_relids,  \
							NULL, NIL, NIL)
#elif PG_VERSION_NUM >= 170000
#define bk_foreign_path(root, rel, cost)                                                           \
	create_foreignscan_path(root, rel, NULL, (rel)->rows, 0, cost, NIL, (rel)->lateral_relids,     \
							NULL, NIL, NIL)
#else
#define bk_foreign_path(root, rel, cost)                                                           \
	create_foreignscan_path(root, rel, NULL, (rel)->rows, 0, cost, NIL, (rel)->lateral_relids,     \
							NULL, NIL)
#endif

#endif
