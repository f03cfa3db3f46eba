/* Filter tables: a Bloom filter spread over the rows of an ordinary table. See README.md. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_TABLE_H
#define BITKIT_MAINTAIN_FILTER_TABLE_TABLE_H

#include "storage/lockdefs.h"
#include "utils/acl.h"
#include "utils/rel.h"
#include "utils/snapshot.h"

#include "maintain/filter_table/layout.h"

#define BK_TABLE_WRITE_RIGHTS (ACL_SELECT | ACL_INSERT | ACL_UPDATE)

typedef struct BkFilterTable
{
	Relation relation;
	Relation index;        /* NULL only after bk_filter_table_open_to_add() */
	SnapshotData snapshot; /* the caller's, and all that this transaction has written since */
	BkBloomShape shape;    /* once a header has been read */
} BkFilterTable;

/* The shape of an empty filter table. Checks both numbers. */
extern BkBloomShape bk_filter_table_shape(double capacity, double error);

/* Creates the table, without any row. */
extern Oid bk_filter_table_define(text *name);

/* Raises 42P01 unless the OID, which may be any number cast to regclass, is that of a relation. */
extern void bk_require_relation(Oid id);

/* For a function that is not strict, and takes the filter table first. */
extern void bk_require_filter_argument(FunctionCallInfo fcinfo);

/* For a function that must see every committed row. */
extern void bk_require_read_committed(const char *function);

/* Raises an error unless the table exists and the caller has all of `rights` on it. */
extern void bk_filter_table_check_rights(Oid id, AclMode rights);

/* Raises an error where the transaction may not write to the table. */
extern void bk_filter_table_check_writable(Oid id);

/* Checks the caller's rights, and that this is a filter table. Closing it keeps the lock. */
extern void bk_filter_table_open(BkFilterTable *table, Oid id, LOCKMODE lock, AclMode rights);
extern void bk_filter_table_close(BkFilterTable *table);

/* The same for adding keys, which must work before a restore has made the table's primary key. */
extern void bk_filter_table_open_to_add(BkFilterTable *table, Oid id, AclMode rights);

/* Moves on to the snapshot that is now active. */
extern void bk_filter_table_use_snapshot(BkFilterTable *table);

/* Raises XX001. `fault` is a sentence. */
extern void bk_filter_table_report_damage(const BkFilterTable *table, const char *fault)
	__attribute__((noreturn));

#endif
