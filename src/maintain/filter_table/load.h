/* Loading columns into a filter table, within maintenance_work_mem. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_LOAD_H
#define BITKIT_MAINTAIN_FILTER_TABLE_LOAD_H

#include "nodes/pg_list.h"

#include "maintain/filter_table/source.h"
#include "maintain/filter_table/table.h"

/* Opens the table with a snapshot taken after its lock, and so after any rebuild that held it. */
extern void bk_begin_load(BkFilterTable *table, Oid id, AclMode rights);

/*
 * Adds the keys of a list of BkKeySources, which the caller has locked, and closes the table.
 * Returns how many values were not NULL.
 */
extern int64 bk_finish_load(BkFilterTable *table, List *sources);

/* How many values such a load would read. */
extern int64 bk_count_source_keys(List *sources);

#endif
