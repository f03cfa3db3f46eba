/*
 * The link from a column to a filter table is a constraint trigger on the column's table. Its FROM
 * clause names the filter table and its WHEN clause the column, so both survive a rename and a
 * dump, dropping either table drops it, and the column's type cannot change under it.
 */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_LINKS_H
#define BITKIT_MAINTAIN_FILTER_TABLE_LINKS_H

#include "nodes/pg_list.h"

#include "maintain/filter_table/source.h"

typedef struct BkLink
{
	Oid table;
	AttrNumber column;
	char *trigger;
	bool always_fires;
} BkLink;

/* The BkLinks of a filter table. */
extern List *bk_links(Oid filter);

/* `schema` is that of the extension. */
extern void bk_link_create(Oid filter, const BkKeySource *source, Oid schema);
extern void bk_link_enable(const BkLink *link);
extern void bk_link_drop(const BkLink *link);

extern void bk_refuse_foreign_trigger(void) __attribute__((noreturn));

/* The column that a link's WHEN clause names. */
extern AttrNumber bk_link_column(const char *condition);

/* Raises an error if rows of other tables show through this one. */
extern void bk_refuse_parent(Oid table);

/* Raises an error if rows can now get into a linked table without reaching the filter. */
extern void bk_check_links(Oid filter);

#endif
