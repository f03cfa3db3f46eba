/* Questions to the system catalogs. They do not lock the tables that they are about. */
#ifndef BITKIT_SERVER_CATALOG_H
#define BITKIT_SERVER_CATALOG_H

#include "access/genam.h"
#include "access/stratnum.h"
#include "catalog/indexing.h"
#include "nodes/parsenodes.h"
#include "nodes/pg_list.h"

/* Copies of the HeapTuples that match. `index` may be InvalidOid. */
extern List *bk_catalog_rows(Oid catalog, Oid index, ScanKey keys, int key_count);

/* The same for one column of type oid. */
extern List *bk_catalog_rows_by_oid(Oid catalog, Oid index, AttrNumber column, Oid value);

/* The OIDs of the objects in `dependent_catalog` that depend on an object. */
extern List *bk_dependents(Oid catalog, Oid object, Oid dependent_catalog);

/* The table, then its partitions or inheritance children at every level. */
extern List *bk_table_tree(Oid table);

/* The table, then the tables that it is a partition or a child of, from the nearest up. */
extern List *bk_table_ancestry(Oid table);

/* InvalidOid if there is no such relation. */
extern Oid bk_relation_owner(Oid relation);

/* Raises 42501 unless the current user has the rights of the relation's owner. */
extern void bk_require_ownership(Oid relation);

/* Raises 42P01 unless the OID, which may be any number cast to regclass, is that of a relation. */
extern void bk_require_relation(Oid relation);

/* A column of a row from bk_catalog_rows() that has a text or a node tree, or else NULL. */
extern char *bk_catalog_text(Oid catalog, HeapTuple row, AttrNumber column);

/* From the numbers of some of a table's columns to those in a table under it; NULL if it is the
 * same. */
extern const AttrNumber *bk_column_renumbering(Oid table, const List *columns, Oid leaf);

/* Whether a heap has no pages. It takes a lock. */
extern bool bk_is_empty_table(Oid table);

/* The views whose queries use an object. */
extern List *bk_views_using(Oid catalog, Oid object);

/* A view's query, or NULL if there is no such view. */
extern Query *bk_stored_query(Oid view);
extern char *bk_view_text(Oid view);

extern List *bk_indexes_of(Oid table);

/* What its WITH clause would say, or NULL. */
extern const char *bk_relation_options(Oid relation);

/* Takes the name as it stands, or failing that as SQL would read it. Raises 42703. */
extern AttrNumber bk_find_column(Oid table, const char *name);

/* Whether a subscription fills it. */
extern bool bk_is_subscribed(Oid table);

#endif
