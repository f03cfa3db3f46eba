/* What bitkit must know of Citus and TimescaleDB. It reads their catalogs, and links to neither. */
#ifndef BITKIT_COMPAT_ENGINES_H
#define BITKIT_COMPAT_ENGINES_H

/* Why a table's rows are not all in its own heap, as the end of a sentence; or NULL. */
extern const char *bk_engine_fault(Oid table);

#endif
