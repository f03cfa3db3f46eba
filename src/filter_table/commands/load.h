/* Loading many keys into a filter table, within maintenance_work_mem. */
#ifndef BITKIT_FILTER_TABLE_COMMANDS_LOAD_H
#define BITKIT_FILTER_TABLE_COMMANDS_LOAD_H

#include "filter_table/source.h"
#include "filter_table/parts/table.h"

typedef struct BkLoad BkLoad;

/* Waits for any rebuild. Raises 55000 if the table has no shape. */
extern BkLoad *bk_begin_load(Oid filter, BkKeyType key_type);

/* A BkHashSink. */
extern bool bk_load_hashes(const uint64 *hashes, int count, void *load);

/* Reads a column of a table or view, with the caller's rights. */
extern void bk_load_column(BkLoad *load, const BkKeySource *source);

/* Returns how many keys it was given. */
extern int64 bk_finish_load(BkLoad *load);

/* Raises 42501 unless the caller may read every value of the column. */
extern void bk_require_readable(const BkKeySource *source);

/* About how many different keys these leaves have. */
extern double bk_count_keys(const List *sources, const List *leaves, Snapshot snapshot);

#endif
