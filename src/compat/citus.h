/* What bitkit must know of Citus. It reads the catalogs, and does not link to it. */
#ifndef BITKIT_COMPAT_CITUS_H
#define BITKIT_COMPAT_CITUS_H

#include "nodes/primnodes.h"

/* Whether it is a distributed table, a reference table, or a local one that Citus manages. */
extern bool bk_is_citus_table(Oid table);

/* InvalidAttrNumber unless all the rows that have one value of some column are in one shard. */
extern AttrNumber bk_distribution_column(Oid table);

/* The shard id that a table's name ends in, if Citus knows such a shard; or else 0. */
extern int64 bk_shard_id(Oid table);

/* Citus cannot distribute a query whose parameters have no values yet. */
extern bool bk_allows_generic_plans(void);

extern bool bk_is_citus_worker(void);

/* Whether another node opened this session, to run its part of a command. */
extern bool bk_serves_citus(void);

/*
 * Whether a distributed COPY is writing to a shard in its own session. Citus would send the
 * savepoint of a subtransaction down connections that are still copying, and end the session.
 */
extern bool bk_is_copying_to_local_shard(void);

/* Raises 0A000 on a worker, whose numbers would meet those of other nodes' dictionaries. */
extern void bk_require_numbering_node(void);

/* Between these two, Citus sends no DDL to other nodes. */
extern int bk_begin_local_ddl(void);
extern void bk_end_local_ddl(int level);

/*
 * A worker is asked for worker_partial_agg('rb_agg(integer)', x), or for its binary twin, in place
 * of rb_agg(x). For such a call this returns the aggregate inside, which stops at its state. Any
 * other aggregate is returned as it is.
 */
extern Aggref *bk_unwrap_partial(const Aggref *aggregate);

/* The output or send function that turns that state into the call's result; else InvalidOid. */
extern Oid bk_partial_output_function(const Aggref *aggregate);

#endif
