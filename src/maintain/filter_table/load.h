/* Loading columns into a filter table, within maintenance_work_mem. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_LOAD_H
#define BITKIT_MAINTAIN_FILTER_TABLE_LOAD_H

#include "maintain/filter_table/source.h"
#include "maintain/filter_table/table.h"

/*
 * Adds the keys of one or more sources, which the caller has locked, to a table that is open for
 * writing. Returns how many values were not NULL.
 */
extern int64 bk_filter_table_load(BkFilterTable *table, const BkKeySource *sources, int count);

#endif
