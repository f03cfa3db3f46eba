/* A rollup's stored definition, as each backend remembers it. See README.md. */
#ifndef BITKIT_ROLLUP_DEFINE_ROLLUP_H
#define BITKIT_ROLLUP_DEFINE_ROLLUP_H

#include "follow/follower.h"
#include "follow/triggers.h"
#include "rollup/define/query.h"
#include "server/role.h"

#define BK_ROLLUP_LAYOUT 2

/* The names of the two WITH queries in which a rollup's view holds its definition. */
#define BK_QUERY_CTE "query"
#define BK_DEFINITION_CTE "definition"

/* The names of the triggers that tie a rollup's other relations to its view. */
#define BK_GUARD_FUNCTION "bitkit_rollup_guard"
#define BK_GUARD_NAME "bitkit_guard"
#define BK_HISTORY_GUARD_NAME "bitkit_history"

#define BK_RESTORED_IN_PART "It was restored without all of its history."

typedef struct BkRollup
{
	BkFollower
		follower; /* its relation is the view, its holder the parts, and its records the state */
	Oid view;
	Oid parts;
	Oid state;
	Oid groups; /* the foreign table that the view reads */
	Oid source;
	BkRollupMode mode;
	List *settings;
	List *private_dictionaries; /* one for each private input */
	const BkRollupQuery *query;

	List *indexes; /* of the parts; the first is on the keys and the leaf */
	bool has_altered_tables;
	const char *barred;   /* what right its owner lacks, or NULL */
	const char *stranger; /* see BkFunctions */

	/* Made when they are first needed. */
	struct BkProgram *program;
	struct BkOffer *offer;
	int64 writes_until_compaction;
	bool has_asked_for_proof;
} BkRollup;

extern BkFollowerKind bk_rollup_kind;

/* The `load` and `of_holder` of that kind. */
extern BkFollower *bk_load_rollup(Oid view);
extern Oid bk_guarded_view(Oid relation);

/* The triggers of the parts and the state. */
extern const BkTriggerSet *bk_rollup_guards(BkRollupMode mode);

/* The views whose guards are on a relation. */
extern List *bk_guarding_views(Oid relation);

static inline BkRollup *
bk_rollup_if_any(Oid view)
{
	return (BkRollup *) bk_follower(view, &bk_rollup_kind);
}

/* These raise 42809 if the view is not a rollup. */
extern BkRollup *bk_rollup(Oid view);
extern BkRollup *bk_lock_rollup(Oid view, LOCKMODE parts_lock);

/* Locks all that a reader of its parts needs, unless that means waiting. */
extern bool bk_try_lock_rollup(const BkRollup *rollup);

/* The rollup that reads a foreign table, or NULL. */
extern BkRollup *bk_rollup_of_groups(Oid groups);

/* Lists of BkRollups. */
extern List *bk_all_rollups(void);
extern List *bk_rollups_of_table(Oid source);
extern List *bk_rollups_using(Oid relation);
extern List *bk_rollups_using_dictionary(Oid dictionary);

/* The OIDs of all its dictionaries. */
extern List *bk_rollup_dictionaries(const BkRollup *rollup);

/* The text of its query, or NULL if it has been dropped. */
extern char *bk_rollup_query_text(const BkRollup *rollup);

/* A sentence on why its query must not run as its owner now, or NULL. */
extern const char *bk_rollup_unrunnable(BkRollup *rollup);

/* Whatever runs the query's expressions does so between this and bk_leave_role(). */
extern BkRoleSwitch bk_enter_rollup(const BkRollup *rollup);

#endif
