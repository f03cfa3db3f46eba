/* Linking a filter table to a column. */
#ifndef BITKIT_FILTER_TABLE_COMMANDS_ATTACH_H
#define BITKIT_FILTER_TABLE_COMMANDS_ATTACH_H

#include "filter_table/source.h"

/* For a function that is not strict, and takes the filter table first. Checks the rights, and
 * returns it. */
extern Oid bk_managed_filter(FunctionCallInfo fcinfo, const char *function, AclMode rights);

/* Raises an error unless the caller may attach the filter to the column. */
extern BkKeySource bk_attachable_source(Oid filter, Oid table, const char *column);

/* Makes the link, and has the table's rows captured. The second also writes the records. */
extern void bk_make_link(Oid filter, const BkKeySource *source);
extern void bk_link_source(Oid filter, const BkKeySource *source);

/* Makes the records of links match the links that there are, and the names that their tables have.
 */
extern void bk_record_links(Oid filter);

/* Links the filter to a column and loads it. The table's writers wait. Returns how many keys it
 * read. */
extern int64 bk_attach(Oid filter, const BkKeySource *source);

#endif
