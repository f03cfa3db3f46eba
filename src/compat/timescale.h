/* What bitkit must know of TimescaleDB. It reads its catalogs, and does not link to it. */
#ifndef BITKIT_COMPAT_TIMESCALE_H
#define BITKIT_COMPAT_TIMESCALE_H

#include "nodes/parsenodes.h"
#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"
#include "utils/snapshot.h"

extern bool bk_is_hypertable(Oid table);
extern bool bk_is_chunk(Oid table);

/* The chunk that a trigger is on, or InvalidOid. The command that makes it may still be running. */
extern Oid bk_chunk_of_new_trigger(Oid trigger);

/* Why this hypertable cannot be followed, as the end of a sentence; or NULL. */
extern const char *bk_hypertable_fault(Oid table);

/* The table that has a chunk's compressed rows, or InvalidOid. */
extern Oid bk_compressed_table(Oid chunk);

/* The reverse. */
extern Oid bk_chunk_compressed_into(Oid table);

/* Whether a chunk's rows have gone to other storage since the snapshot, which may not find them. */
extern bool bk_was_converted_since(Oid chunk, Snapshot snapshot);

/* Whether create_hypertable() is copying the table's own rows into chunks. */
extern bool bk_is_migrating(Oid table);

/* Between timescaledb_pre_restore() and timescaledb_post_restore(), it hides compressed rows. */
extern bool bk_timescale_is_restoring(void);

/* Plans a query on one compressed chunk. The plan may leave out the chunk's own heap. */
extern PlannedStmt *bk_plan_compressed_chunk(Query *query, bool *reads_heap);

/*
 * If bitkit was loaded first, TimescaleDB sees a grouping's paths after it. It then discards them
 * all for its own, if it finds an Agg among them. This takes those out.
 */
extern void bk_withdraw_aggregate_paths(PlannerInfo *root, const RelOptInfo *input,
										RelOptInfo *output);

/* Whether this is one of the forms of time_bucket() that take an interval. */
extern bool bk_is_time_bucket(Oid function);

#endif
