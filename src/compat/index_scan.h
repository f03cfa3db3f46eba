/* Starting an index scan, whose arguments differ between PostgreSQL versions. */
#ifndef BITKIT_COMPAT_INDEX_SCAN_H
#define BITKIT_COMPAT_INDEX_SCAN_H

#include "access/genam.h"

#if PG_VERSION_NUM >= 180000
#define bk_index_beginscan(table, index, snapshot, keys)                                           \
	index_beginscan(table, index, snapshot, NULL, keys, 0)
#else
#define bk_index_beginscan(table, index, snapshot, keys)                                           \
	index_beginscan(table, index, snapshot, keys, 0)
#endif

#endif
