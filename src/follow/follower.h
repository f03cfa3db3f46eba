/* A follower is a rollup or a filter table: something kept in step with tables. See README.md. */
#ifndef BITKIT_FOLLOW_FOLLOWER_H
#define BITKIT_FOLLOW_FOLLOWER_H

#include "nodes/pg_list.h"
#include "utils/rel.h"
#include "utils/snapshot.h"

#include "scan/read/batch.h"

typedef struct BkFollower BkFollower;
typedef struct BkRecord BkRecord;

/* Why a follower cannot be trusted. `text` is NULL if it can. */
typedef struct BkProblem
{
	const char *text;
	bool is_loss;         /* of something that its tables cannot give back */
	bool is_old_snapshot; /* a later snapshot would not have it */
} BkProblem;

typedef struct BkFollowerKind
{
	const char *name; /* the argument of its links */
	const char *noun;
	int refusal;             /* the SQLSTATE for a table that it cannot follow */
	const char *consequence; /* of being set aside, and the way out: a sentence */

	/* The follower that a table with one of this kind's links belongs to, or InvalidOid. */
	Oid (*of_holder)(Oid holder);

	/* Reads the catalogs into the current memory context. NULL if it is not of this kind. */
	BkFollower *(*load)(Oid relation);

	List *(*read_records)(const BkFollower *follower, Snapshot snapshot);
	void (*add_record)(const BkFollower *follower, const BkRecord *record);

	/*
	 * Changed rows go into an intake, which lives in the current memory context and writes them
	 * when it is closed. Under an UPDATE the two batches are in step; otherwise one is NULL. `open`
	 * may return NULL to be given nothing.
	 */
	void *(*open_intake)(BkFollower *follower, Relation table);
	void (*take)(void *intake, const BkBatch *old_rows, const BkBatch *new_rows);
	void (*close_intake)(void *intake);

	/* Compares what it holds with the rows of these leaves. It writes nothing. */
	BkProblem (*verify)(BkFollower *follower, const List *leaves, const List *records,
						Snapshot snapshot);

	/* Makes it match those rows instead, if it can. Nobody else is rewriting what it holds. */
	BkProblem (*mend)(BkFollower *follower, const List *leaves, const List *records,
					  Snapshot snapshot);

	/* What its records show beyond what they do for every follower. May be NULL. */
	BkProblem (*check_records)(const BkFollower *follower, const List *records);

	/* These run with a lock that keeps the leaf's writers out. Each may be NULL. */
	void (*leaf_added)(BkFollower *follower, Oid leaf);
	void (*leaf_emptied)(BkFollower *follower, Oid leaf);
	void (*leaf_removed)(BkFollower *follower, const BkRecord *leaf, bool still_exists);

	/* Runs once a prover has verified it. May be NULL. */
	void (*adopt)(BkFollower *follower, const List *records);
} BkFollowerKind;

/* A link is a trigger that never fires. It ties a follower to a table through dumps and renames. */
typedef struct BkLink
{
	Oid trigger;
	Oid holder; /* the table that the trigger is on */
	Oid source;
	AttrNumber column; /* if it names one */
	const char *kind;
	int64 number;
} BkLink;

/* Each kind's struct starts with this. It lasts until the transaction ends, even if outdated. */
struct BkFollower
{
	/* Set by the kind. */
	const BkFollowerKind *kind;
	Oid relation;     /* by which users know it */
	Oid holder;       /* has its links, and is locked by its writers */
	Oid record_table; /* InvalidOid if that is damaged */
	Oid owner;
	List *sources;
	List *relations;      /* the others that it depends on */
	bool reads_children;  /* of a source, as a query without ONLY does */
	bool keeps_history;   /* it has rows that its tables no longer have */
	bool allows_unlogged; /* a crash may empty its tables */
	const char *fault;    /* what is wrong with its own relations or its owner's rights */
	bool lacks_rights;    /* that is the fault, and so nothing is missed until a writer says so */
	uint64 stamp;         /* of its own relations */
	uint64 functions;     /* the fingerprint of the functions that it calls, or 0 */

	MemoryContext memory;
	bool is_current;
	List *links;

	/* Worked out when they are first needed. */
	List *tables;
	List *latest_records;
	bool has_latest_records;
	struct BkVerdict *verdict;
};

/* Called while the module loads. */
extern void bk_register_follower_kind(const BkFollowerKind *kind);

/* NULL if the relation is not of that kind, or of any if `kind` is NULL. It takes no lock. */
extern BkFollower *bk_follower(Oid relation, const BkFollowerKind *kind);

/* The same, once its holder is locked. */
extern BkFollower *bk_lock_follower(Oid relation, const BkFollowerKind *kind, LOCKMODE lock);

/* The OIDs of the followers that are linked to a table, or to one above it. */
extern List *bk_followers_of(Oid table);

/* The OIDs of all followers that have a link. */
extern List *bk_all_followers(void);

/* Its sources, and the tables under them. */
extern const List *bk_followed_tables(BkFollower *follower);

/* Those of them that hold rows. The list is the caller's. */
extern List *bk_followed_leaves(BkFollower *follower);

#endif
