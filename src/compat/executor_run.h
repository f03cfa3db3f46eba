/* The signature of ExecutorRun_hook, which lost its last parameter in PostgreSQL 18. */
#ifndef BITKIT_COMPAT_EXECUTOR_RUN_H
#define BITKIT_COMPAT_EXECUTOR_RUN_H

#if PG_VERSION_NUM >= 180000
#define BK_EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define BK_EXECUTOR_RUN_ARGUMENTS query, direction, count
#else
#define BK_EXECUTOR_RUN_PARAMETERS                                                                 \
	QueryDesc *query, ScanDirection direction, uint64 count, bool is_once
#define BK_EXECUTOR_RUN_ARGUMENTS query, direction, count, is_once
#endif

#endif
