/* PostgreSQL 18 gave index_beginscan() an argument for instrumentation. */
#ifndef BITKIT_COMPAT_DICTIONARY_SCAN_H
#define BITKIT_COMPAT_DICTIONARY_SCAN_H

#include "access/genam.h"

static inline IndexScanDesc
bk_begin_index_scan(Relation table, Relation index, Snapshot snapshot, int key_count)
{
#if PG_VERSION_NUM >= 180000
	return index_beginscan(table, index, snapshot, NULL, key_count, 0);
#else
	return index_beginscan(table, index, snapshot, key_count, 0);
#endif
}

#endif
