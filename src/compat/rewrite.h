/* The differences between PostgreSQL versions that the rewrite of ordinary SQL meets. */
#ifndef BITKIT_COMPAT_REWRITE_H
#define BITKIT_COMPAT_REWRITE_H

#include "access/tupdesc.h"
#include "executor/executor.h"
#include "optimizer/paths.h"

#if PG_VERSION_NUM >= 160000
#define bk_join_equalities(root, both, outer, inner)                                               \
	generate_join_implied_equalities(root, both, outer, inner, NULL)
#else
#define bk_join_equalities generate_join_implied_equalities
#endif

#if PG_VERSION_NUM >= 160000
#define bk_check_plan_rights(plan) ExecCheckPermissions((plan)->rtable, (plan)->permInfos, true)
#else
#define bk_check_plan_rights(plan) ExecCheckRTPerms((plan)->rtable, true)
#endif

/* From 18 a NOT NULL constraint may be yet to be validated. */
#if PG_VERSION_NUM >= 180000
#define bk_is_never_null(columns, number)                                                          \
	(TupleDescCompactAttr(columns, (number) - 1)->attnullability == ATTNULLABLE_VALID)
#else
#define bk_is_never_null(columns, number) (TupleDescAttr(columns, (number) - 1)->attnotnull)
#endif

#endif
