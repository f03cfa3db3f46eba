/*
 * The link from a column to a filter table is a constraint trigger on the column's table. Its FROM
 * clause names the filter table and its WHEN clause the column, so both survive a rename and a
 * dump, dropping either table drops it, and the column's type cannot change under it. PostgreSQL
 * copies the trigger of a partitioned table to every partition, and each copy is a link too.
 */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_LINKS_H
#define BITKIT_MAINTAIN_FILTER_TABLE_LINKS_H

#include "nodes/pg_list.h"

#include "maintain/filter_table/source.h"

typedef struct BkLink
{
	Oid filter;
	Oid table;
	AttrNumber column;
	Oid trigger_id;
	char *trigger;
	bool always_fires;
	bool is_inherited;    /* by a partition, from its parent */
	TransactionId author; /* of the trigger's catalog row */
} BkLink;

/* The BkLinks that lead to a filter table, and those that lead from a table. */
extern List *bk_links(Oid filter);
extern List *bk_links_of_source(Oid table);

extern void bk_link_create(Oid filter, const BkKeySource *source);
extern void bk_link_drop(const BkLink *link);

/* Drops the links that the former partitions of this table inherited from it. */
extern void bk_links_drop_detached(Oid parent);

/* Makes each of these links fire always. */
extern void bk_links_enable(List *links);

extern void bk_refuse_foreign_trigger(void) __attribute__((noreturn));

/* The column that a link's WHEN clause names. */
extern AttrNumber bk_link_column(const char *condition);

/* Raises an error if the table has inheritance children, which do not inherit triggers. */
extern void bk_refuse_inheritance_parent(Oid table);

/*
 * Raises an error if rows can now get into a linked table without reaching the filter. Returns the
 * last transaction that may have added a partition to a linked table, or InvalidTransactionId.
 */
extern TransactionId bk_check_links(Oid filter);

#endif
