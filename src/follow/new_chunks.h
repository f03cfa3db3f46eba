/* Adding a chunk to the followers of its hypertable, in the transaction that makes or attaches it.
 */
#ifndef BITKIT_FOLLOW_NEW_CHUNKS_H
#define BITKIT_FOLLOW_NEW_CHUNKS_H

/* Called while the module loads. */
extern void bk_new_chunks_init(void);

/* Called for a statement's first row in a table, which may be a chunk that was made for it. */
extern void bk_stamp_if_new_chunk(Oid table);

#endif
