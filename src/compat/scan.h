/* The differences between PostgreSQL versions that the batch scan meets. */
#ifndef BITKIT_COMPAT_SCAN_H
#define BITKIT_COMPAT_SCAN_H

#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "utils/acl.h"

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

#if PG_VERSION_NUM >= 160000
#define bk_execute_aclcheck(function, role)                                                        \
	object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE)
#define bk_tuples_returned(relation) ((relation)->pgstat_info->counts.tuples_returned)
#else
#define bk_execute_aclcheck(function, role) pg_proc_aclcheck(function, role, ACL_EXECUTE)
#define bk_tuples_returned(relation) ((relation)->pgstat_info->t_counts.t_tuples_returned)
#endif

#endif
