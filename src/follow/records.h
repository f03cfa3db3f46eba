/* Records are the rows in which a follower keeps its state. They follow snapshots, as its data
 * does. */
#ifndef BITKIT_FOLLOW_RECORDS_H
#define BITKIT_FOLLOW_RECORDS_H

#include "storage/itemptr.h"

#include "follow/follower.h"

/* Stored by number in a filter table, and by name for a rollup. Add kinds only at the end. */
typedef enum BkRecordKind
{
	BK_RECORD_PROBLEM,   /* changes may have been missed */
	BK_RECORD_LOSS,      /* something is gone that the tables cannot give back */
	BK_RECORD_UNFILLED,  /* it has yet to be filled from its tables */
	BK_RECORD_UNCHECKED, /* it has their rows, but no checksum of them */
	BK_RECORD_LEAF,      /* it matched the leaf when that had this stamp */
	BK_RECORD_DETACHED,  /* a former leaf, whose rows it keeps */
	BK_RECORD_FUNCTIONS, /* the label is its identity, and the stamp its functions' fingerprint */
	BK_RECORD_SOURCE,    /* the label is the number of a link that it should have */
	BK_RECORD_OWN_KEYS,  /* a filter has keys from no source */
	BK_RECORD_KINDS
} BkRecordKind;

struct BkRecord
{
	BkRecordKind kind;
	Oid table;
	int64 label; /* for a leaf, what the follower calls it */
	uint64 stamp;
	const char *detail;
	ItemPointerData row;
	TransactionId author; /* set only for a filter table */
};

#define BK_NOT_FILLED "It has not been filled yet."

/* Labels below this are no leaf's. */
#define BK_FIRST_LEAF_LABEL (INT64CONST(1) << 32)

/* Those that are committed or this transaction's. The follower keeps the list. */
extern const List *bk_latest_records(BkFollower *follower);

/* `table` is InvalidOid for any. */
extern const BkRecord *bk_find_record(const List *records, BkRecordKind kind, Oid table);

/* The record that was written for the follower in this cluster, or NULL after a restore. */
extern const BkRecord *bk_functions_record(const BkFollower *follower, const List *records);

/* Both outdate the follower. A record that another transaction is deleting is left to it. */
extern void bk_add_record(const BkFollower *follower, BkRecord record);
extern bool bk_delete_record(const BkFollower *follower, const BkRecord *record);

/* What the follower calls a leaf. One without a record gets a label from its name. */
extern int64 bk_leaf_label(const List *records, Oid leaf);

/* Records that the follower matched the leaf when it had that stamp, or as it is now. */
extern void bk_stamp_leaf(const BkFollower *follower, const List *records, Oid leaf, uint64 stamp);
extern void bk_restamp_leaves(BkFollower *follower, const List *leaves);

extern void bk_stamp_functions(const BkFollower *follower, const List *records);

/* Records a problem, with a WARNING, unless the follower is set aside already. */
extern void bk_set_aside(BkFollower *follower, BkProblem problem);
extern void bk_warn_of_problem(const BkFollower *follower, BkProblem problem);

/* False while the follower is being rebuilt. Otherwise no rebuild starts before the commit. */
extern bool bk_may_rewrite_rows(const BkFollower *follower);

/* Waits until that is true. */
extern void bk_await_rewrites(Oid relation);

/* Makes that false in other sessions. It waits for those to which it was true. */
extern void bk_pause_rewrites(Oid relation, bool across_commits);
extern void bk_resume_rewrites(Oid relation);

#endif
