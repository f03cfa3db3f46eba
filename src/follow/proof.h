/* Deciding whether a follower matches its tables in a snapshot. README.md gives the argument. */
#ifndef BITKIT_FOLLOW_PROOF_H
#define BITKIT_FOLLOW_PROOF_H

#include "follow/follower.h"

typedef enum BkEffort
{
	BK_STAMPS_ONLY,
	BK_MAY_VERIFY /* a leaf whose stamp has changed is read, and compared with the follower */
} BkEffort;

typedef struct BkVerdict
{
	BkProblem problem;
	List *records; /* as the snapshot sees them */
	List *leaves;  /* the same, as far as the catalogs follow snapshots */
} BkVerdict;

/*
 * The caller has just looked the follower up, under a lock. The verdict lasts until the next call
 * for that follower. It writes nothing, and takes no account of rows that are yet to be written.
 */
extern const BkVerdict *bk_prove(BkFollower *follower, Snapshot snapshot, BkEffort effort);

/* What the catalogs and these records show. Lists the leaves whose stamps match no record. */
extern BkProblem bk_examine(BkFollower *follower, const List *records, const List *leaves,
							List **unproved);

/* That list alone. It ends at the first leaf with a fault, unless `fault` is NULL. */
extern List *bk_unproved_leaves(const BkFollower *follower, const List *records, const List *leaves,
								const char **fault);

/* Whether there are records of more leaves than these. */
extern bool bk_has_old_leaves(const List *records, const List *leaves);

/* Says that the transaction's snapshot no longer matches what it has written for the follower. */
extern void bk_outrun_snapshot(const BkFollower *follower);

/* Has a background worker verify the follower and record the outcome, unless one is at it. */
extern void bk_request_prover(const BkFollower *follower);

#endif
