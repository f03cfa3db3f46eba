/* Following the chunks of a hypertable, which come, change and go without any event trigger. */
#ifndef BITKIT_FOLLOW_CHUNKS_H
#define BITKIT_FOLLOW_CHUNKS_H

#include "follow/follower.h"

/* Both are called while the module loads. */
extern void bk_chunks_init(void);
extern void bk_new_chunks_init(void);

/* Called for a statement's first row in a table, which may be a chunk that was made for it. */
extern void bk_stamp_if_new_chunk(Oid table);

extern bool bk_follows_hypertable(const BkFollower *follower);

/* Whether it has records of chunks that a session without this module has dropped. */
extern bool bk_has_old_chunks(BkFollower *follower);

/* Those of its chunks whose stamps are not on record. */
extern List *bk_unproved_chunks(BkFollower *follower);

/* Stamps its unproved chunks if they match the follower, and returns whether they did. */
extern bool bk_verify_chunks(Oid relation);

/* Stamps them if the follower can be made to match. The caller has paused its rewrites. */
extern BkProblem bk_mend_chunks(Oid relation);

/*
 * Whether it keeps history, and rows may have moved between its chunks. Those must be placed before
 * a chunk is counted again or emptied, or they are counted twice. The caller has paused rewrites.
 */
extern bool bk_may_hide_moved_rows(BkFollower *follower);
extern void bk_place_moved_rows(Oid relation);

/* Does that for the followers of a table that is about to be truncated. */
extern void bk_before_truncating(Oid table);

/* If the table had a chunk's compressed rows, sets aside the followers that keep history. */
extern void bk_after_truncating(Oid table);

/*
 * A query that is planned after its snapshot was taken may miss rows that were compressed or
 * decompressed in between. Called after such a query on the sources, this raises 40001 if so.
 */
extern void bk_require_chunks_as_seen(BkFollower *follower, Snapshot snapshot);

#endif
