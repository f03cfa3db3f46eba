/* Bringing the keys of a linked table's new rows to its filter. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_TRIGGER_H
#define BITKIT_MAINTAIN_FILTER_TABLE_TRIGGER_H

#include "access/attnum.h"

#include "maintain/ddl.h"

/* Adds the keys that ATTACH PARTITION and SET EXPRESSION bring, and cleans up after a DETACH. */
extern void bk_filter_tables_follow_ddl(const BkDdl *change);

#endif
