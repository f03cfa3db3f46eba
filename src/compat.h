/* Every difference between the supported PostgreSQL versions, 14 to 18. */
#ifndef BITKIT_COMPAT_H
#define BITKIT_COMPAT_H

#if PG_VERSION_NUM < 140000
#error "bitkit needs PostgreSQL 14 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"
#include "varatt.h"
#else
/* Before soft errors, an input function could only throw. */
#define errsave(context, ...) ((void) (context), ({ ereport(ERROR, __VA_ARGS__); }))
#define ereturn(context, value, ...) errsave(context, __VA_ARGS__)
#define SOFT_ERROR_OCCURRED(context) false
#endif

#if PG_VERSION_NUM < 150000
#define MarkGUCPrefixReserved(prefix) EmitWarningsOnPlaceholders(prefix)
#endif

/* The snapshot that TOAST is read under; `storage` is a SnapshotData that outlives the scan. */
#if PG_VERSION_NUM >= 180000
#define bk_toast_snapshot(storage) ((void) (storage), get_toast_snapshot())
#else
#define bk_toast_snapshot(storage) (init_toast_snapshot(storage), (storage))
#endif

#endif
