/* What the planner's rewrites must do differently from one PostgreSQL version to the next. */
#ifndef BITKIT_COMPAT_PLANNER_H
#define BITKIT_COMPAT_PLANNER_H

#include "catalog/pg_proc_d.h"
#include "parser/parse_param.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#if PG_VERSION_NUM >= 160000
#define bk_role_may_execute(function, role)                                                        \
	(object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE) == ACLCHECK_OK)
#else
#define bk_role_may_execute(function, role)                                                        \
	(pg_proc_aclcheck(function, role, ACL_EXECUTE) == ACLCHECK_OK)
#endif

/* From 18 a path counts the nodes in it that a setting has disabled. */
#if PG_VERSION_NUM >= 180000
#define bk_inherit_disabled_nodes(path, input) ((path)->disabled_nodes = (input)->disabled_nodes)
#else
#define bk_inherit_disabled_nodes(path, input) ((void) 0)
#endif

/* Before 15 every custom scan must project. */
#if PG_VERSION_NUM >= 150000
#define BK_CUSTOM_PATH_PROJECTS CUSTOMPATH_SUPPORT_PROJECTION
#else
#define BK_CUSTOM_PATH_PROJECTS 0
#endif

#if PG_VERSION_NUM >= 150000
#define bk_infer_parameter_types setup_parse_variable_parameters
#else
#define bk_infer_parameter_types parse_variable_parameters
#endif

/* Marks this session's cached plans that call the function as stale, as if it had been altered. */
static inline void
bk_drop_plans_that_call(Oid function)
{
	CallSyscacheCallbacks(PROCOID, GetSysCacheHashValue1(PROCOID, ObjectIdGetDatum(function)));
}

/* Whether a btree keeps its order under `= ANY (array)` on a column other than its first. */
#define BK_BTREE_ORDERS_ANY_ARRAY (PG_VERSION_NUM >= 170000)

#endif
