/* Differences between PostgreSQL versions in the query trees and table calls that rollups use. */
#ifndef BITKIT_COMPAT_ROLLUP_H
#define BITKIT_COMPAT_ROLLUP_H

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"

/* From 18 the target list refers to grouping expressions through a range table entry, the last. */
static inline void
bk_inline_grouping(pg_attribute_unused() Query *query)
{
#if PG_VERSION_NUM >= 180000
	if (!query->hasGroupRTE)
		return;
	query->targetList = (List *) flatten_group_exprs(NULL, query, (Node *) query->targetList);
	query->rtable = list_delete_last(query->rtable);
	query->hasGroupRTE = false;
#endif
}

/* Makes a query's only table entry name another table, or none, and ask for no privilege. */
static inline void
bk_retarget_entry(pg_attribute_unused() Query *query, RangeTblEntry *entry, Oid table)
{
	entry->relid = table;
#if PG_VERSION_NUM >= 160000
	query->rteperminfos = NIL;
	entry->perminfoindex = 0;
	if (OidIsValid(table))
		addRTEPermissionInfo(&query->rteperminfos, entry);
#else
	entry->requiredPerms = 0;
	entry->selectedCols = NULL;
#endif
}

#if PG_VERSION_NUM >= 160000
#define bk_index_row(target, slot, estate)                                                         \
	ExecInsertIndexTuples(target, slot, estate, false, false, NULL, NIL, false)
#else
#define bk_index_row(target, slot, estate)                                                         \
	ExecInsertIndexTuples(target, slot, estate, false, false, NULL, NIL)
#endif

#endif
