/* Questions to the system catalogs. None of them locks the tables that it is about. */
#ifndef BITKIT_MAINTAIN_CATALOG_H
#define BITKIT_MAINTAIN_CATALOG_H

#include "access/genam.h"
#include "access/stratnum.h"
#include "catalog/indexing.h"
#include "nodes/pg_list.h"

/* Copies of the HeapTuples that match. */
extern List *bk_catalog_rows(Oid catalog, Oid index, ScanKey keys, int key_count);

/* The same for one column of type oid. */
extern List *bk_catalog_rows_by_oid(Oid catalog, Oid index, AttrNumber column, Oid value);

/* The OIDs of the objects in `dependent_catalog` that depend on an object. */
extern List *bk_dependents(Oid catalog, Oid object, Oid dependent_catalog);

/* The table, then its partitions or inheritance children at every level. */
extern List *bk_table_tree(Oid table);

/* The table, then the partitioned tables that it is in, from the nearest up. */
extern List *bk_table_ancestry(Oid table);

/* InvalidOid if there is no such relation. */
extern Oid bk_relation_owner(Oid relation);

/* Whether the function is written in C, and is this one. */
extern bool bk_function_is(Oid function, const char *symbol);

#endif
