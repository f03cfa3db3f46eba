/* What bitkit must know of Citus and TimescaleDB. It reads their catalogs, and links to neither. */
#ifndef BITKIT_COMPAT_ENGINES_H
#define BITKIT_COMPAT_ENGINES_H

/* Why a table's rows are not all in its own heap, as the end of a sentence; or NULL. */
extern const char *bk_engine_fault(Oid table);

extern bool bk_is_chunk(Oid table);

/* Whether this is one of the forms of TimescaleDB's time_bucket() that take an interval. */
extern bool bk_is_time_bucket(Oid function);

#endif
