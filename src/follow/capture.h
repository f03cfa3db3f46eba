/* The changed rows that statements have captured, and have yet to give to the followers. */
#ifndef BITKIT_FOLLOW_CAPTURE_H
#define BITKIT_FOLLOW_CAPTURE_H

#include "follow/follower.h"

/* Called while the module loads. */
extern void bk_capture_init(void);

/* Gives the current subtransaction's rows to their followers, which write them. */
extern void bk_write_captured_rows(void);

/* Whether any rows are captured and not yet written. */
extern bool bk_has_captured_rows(void);

/* Whether the snapshot sees rows of these tables without seeing what their followers write for
 * them. */
extern bool bk_sees_unwritten_rows(const List *tables, Snapshot snapshot);

/*
 * Shows a follower the new rows that are captured, and that it has neither been given nor shown.
 * For each table it may keep something in `memory`, until it is given those rows. Returns all that
 * it has kept.
 */
typedef void (*BkRowsVisitor)(Relation table, const BkBatch *rows, void **kept,
							  MemoryContext memory, void *follower);

extern List *bk_preview_captured_rows(BkFollower *follower, BkRowsVisitor visit);

#endif
