/* Running SQL as the caller. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_STATEMENT_H
#define BITKIT_MAINTAIN_FILTER_TABLE_STATEMENT_H

#include "tcop/dest.h"

/* Under READ COMMITTED it gets a new snapshot. Rows go to `receiver`, which may be NULL. */
extern void bk_run_statement(const char *sql, DestReceiver *receiver);

/* A table's name with its schema, quoted. */
extern const char *bk_quoted_table(Oid table);

#endif
