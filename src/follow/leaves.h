/* The tables that hold a source's rows: whether they can be followed, and what state they are in.
 */
#ifndef BITKIT_FOLLOW_LEAVES_H
#define BITKIT_FOLLOW_LEAVES_H

#include "follow/follower.h"

/* Called while the module loads. */
extern void bk_leaves_init(void);

/* A sentence on why the follower could not see every change to one of its tables, or NULL. */
extern const char *bk_table_fault(const BkFollower *follower, Oid table);

/* Raises an error if one of the tables has such a fault. */
extern void bk_require_followable(const BkFollower *follower, const List *tables);

/*
 * The stamp of a leaf and its follower together. It changes with their storage, their triggers, and
 * the cluster that they are in. Sets `fault` if the leaf's rows are not being captured.
 */
extern uint64 bk_leaf_stamp(const BkFollower *follower, Oid leaf, const char **fault);

/* The stamps of a list of leaves, in its order. */
extern uint64 *bk_leaf_stamps(const BkFollower *follower, const List *leaves);

/* Differs after a restore or pg_upgrade. */
extern int64 bk_follower_identity(const BkFollower *follower);

/* Puts the capture triggers of a leaf in order, and tells whether that is needed. */
extern void bk_start_capture(Oid leaf);
extern bool bk_is_captured(Oid leaf);

/* Whether it has just the copies that TimescaleDB makes. Those miss TRUNCATE and replicas. */
extern bool bk_has_copied_capture(Oid leaf);

/* Has TRUNCATE of a compressed chunk reported, before dropping the chunk can make it history. */
extern void bk_watch_compressed_rows(Oid leaf);

/* Takes the capture triggers off those of these tables that nothing follows. */
extern void bk_end_unused_capture(const List *tables);

/* Every table that has them. */
extern List *bk_captured_tables(void);

#endif
