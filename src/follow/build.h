/* Filling a follower from its tables, with or without holding up their writers. */
#ifndef BITKIT_FOLLOW_BUILD_H
#define BITKIT_FOLLOW_BUILD_H

#include "fmgr.h"

#include "follow/follower.h"

typedef struct BkBuild
{
	Oid relation;
	const BkFollowerKind *kind;
	bool may_commit; /* it runs in a CALL of its own, and so lets writers go on even while it mends
					  */
	bool accepts_loss; /* what a record of a loss was about is given up */

	/* Mends the follower's own relations, and may refuse the build. Writers may be running. */
	void (*prepare)(BkFollower *follower, void *argument);

	/* Makes what the snapshot sees of the follower match what it sees of the leaves. */
	void (*fill)(BkFollower *follower, const List *leaves, const List *records, Snapshot snapshot,
				 void *argument);
	void *argument; /* in memory that outlasts a commit */
} BkBuild;

extern void bk_build(const BkBuild *build);

/* The same within one transaction, if an earlier one has committed its triggers and its link. */
extern void bk_build_prepared(const BkBuild *build);

/* Whether a procedure was called where it may commit. It must then run between these two. */
extern bool bk_begin_procedure(FunctionCallInfo fcinfo);
extern void bk_commit_in_procedure(void);
extern void bk_end_procedure(void);

/* Waits out a table's writers, and keeps new ones away until the commit. Returns it and the tables
 * under it. */
extern List *bk_lock_out_writers(Oid table);

/* Puts the capture triggers of its leaves in order. Only a leaf that needs it is locked. */
extern void bk_capture_leaves(BkFollower *follower);

#endif
