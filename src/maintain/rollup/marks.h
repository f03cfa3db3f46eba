/* Marks record what happened to a rollup that its parts cannot show. README.md lists them. */
#ifndef BITKIT_MAINTAIN_ROLLUP_MARKS_H
#define BITKIT_MAINTAIN_ROLLUP_MARKS_H

#include "maintain/rollup/rollup.h"

#define BK_MARKS_COLUMNS "kind text NOT NULL, partition regclass NOT NULL, detail text NOT NULL"

typedef enum BkMarkKind
{
	BK_MARK_CREATED,
	BK_MARK_REFILLED,
	BK_MARK_OUTRUN,
	BK_MARK_GAP,
	BK_MARK_DETACHED
} BkMarkKind;

extern void bk_mark(const BkRollup *rollup, BkMarkKind kind, Oid partition);

/* Makes reads fail until a rebuild. `cause` is a sentence. */
extern void bk_mark_gap(const BkRollup *rollup, const char *cause);

/* These two go by what has been committed, whatever the snapshot. */
extern bool bk_has_mark(const BkRollup *rollup, BkMarkKind kind, Oid partition);
extern void bk_clear_marks(const BkRollup *rollup, BkMarkKind kind);

/*
 * The cause of a gap that the active snapshot sees, or NULL. Sets `is_too_old` if the parts that it
 * sees may not match the rows that it sees.
 */
extern const char *bk_read_marks(const BkRollup *rollup, bool *is_too_old);

#endif
