/* Filter tables: a Bloom filter spread over the rows of an ordinary table. See README.md. */
#ifndef BITKIT_FILTER_TABLE_PARTS_TABLE_H
#define BITKIT_FILTER_TABLE_PARTS_TABLE_H

#include "storage/lockdefs.h"
#include "utils/acl.h"
#include "utils/relcache.h"

#include "bloom/shape.h"

#define BK_TABLE_WRITE_RIGHTS (ACL_SELECT | ACL_INSERT | ACL_UPDATE)

typedef struct BkFilterTable
{
	Relation relation;
	Relation index;     /* NULL until a restore has made the primary key */
	BkBloomShape shape; /* once a header has been read */
} BkFilterTable;

/* The shape of an empty filter table. Checks both numbers. */
extern BkBloomShape bk_filter_table_shape(double capacity, double error);

/* Creates the table, without any row. */
extern Oid bk_filter_table_define(text *name);

/* Raises an error unless the table exists and the caller has all of `rights` on it. */
extern void bk_filter_table_check_rights(Oid id, AclMode rights);

/* Raises an error where the transaction may not write to the table. */
extern void bk_filter_table_check_writable(Oid id);

/* Checks the caller's rights, and that this is a filter table. Closing it keeps the lock. */
extern void bk_filter_table_open(BkFilterTable *table, Oid id, LOCKMODE lock, AclMode rights);
extern void bk_filter_table_close(BkFilterTable *table);

/* False if it does not have a filter table's columns. It may lack the primary key. */
extern bool bk_filter_table_try_open(BkFilterTable *table, Oid id, LOCKMODE lock);

#endif
