/*
 * A hash table that numbers distinct keys from 0, a batch at a time. A key has one or more columns,
 * and its NULLs equal each other, as in GROUP BY.
 */
#ifndef BITKIT_SCAN_KEYS_TABLE_H
#define BITKIT_SCAN_KEYS_TABLE_H

#include "lib/stringinfo.h"

#include "scan/keys/equality.h"
#include "scan/read/batch.h"

#define BK_KEY_ABSENT PG_UINT32_MAX
#define BK_MAX_KEY_COLUMNS 64

typedef struct BkKeyTable BkKeyTable;

/* The table and its copies of the keys live in the current memory context. */
extern BkKeyTable *bk_key_table_create(const BkEquality *columns, int column_count);

/*
 * Both take one vector a column, and set the number of each row's key. They leave garbage in the
 * current memory context.
 */
extern void bk_key_table_add(BkKeyTable *table, const BkVector *keys, int count, uint32 *numbers);
extern void bk_key_table_find(BkKeyTable *table, const BkVector *keys, int count, uint32 *numbers);

extern uint32 bk_key_table_count(const BkKeyTable *table);

/* It may allocate in the current memory context, and lasts until the next key is added. */
extern NullableDatum bk_key_table_value(const BkKeyTable *table, uint32 number, int column);

/* The same for equal keys in any table of any process. */
extern uint64 bk_key_table_hash(const BkKeyTable *table, uint32 number);

/* The second adds what the first wrote, to a table of the same columns. */
extern void bk_key_table_write(const BkKeyTable *table, const uint32 *numbers, int count,
							   StringInfo into);
extern void bk_key_table_read(BkKeyTable *table, StringInfo from, int count, uint32 *numbers);

#endif
