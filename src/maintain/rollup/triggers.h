/* The triggers of a rollup: which each relation needs, making them, and checking them. */
#ifndef BITKIT_MAINTAIN_ROLLUP_TRIGGERS_H
#define BITKIT_MAINTAIN_ROLLUP_TRIGGERS_H

#include "utils/reltrigger.h"

#include "maintain/rollup/rollup.h"

/* Each trigger's argument is its purpose. Its name begins with that too. */
#define BK_TRIGGER_PREFIX "bitkit_rollup_"
#define BK_GUARD_NAME BK_TRIGGER_PREFIX "guard"

typedef enum BkPurpose
{
	/* On each table that holds rows of the source. */
	BK_ON_INSERT,
	BK_ON_UPDATE,
	BK_ON_DELETE,
	BK_ON_TRUNCATE,
	BK_ON_MOVE,

	/* On the rollup's own relations. */
	BK_ON_EXPIRE,
	BK_GUARD,
	BK_ON_TAMPERING,
	BK_NO_PURPOSE
} BkPurpose;

extern BkPurpose bk_trigger_purpose(const Trigger *trigger);

/* The rollup that a trigger's WHEN clause names, or InvalidOid. */
extern Oid bk_view_named_in(const char *condition);

/* The same for the guard of a table, if it has one. */
extern Oid bk_guarded_view(Oid relation);

/* Creates or enables whichever triggers the relations need. The caller has locked them. */
extern void bk_install_triggers(BkRollup *rollup, const List *relations);

/* A sentence on the first trigger of these relations that is not in order, or NULL. */
extern const char *bk_trigger_fault(BkRollup *rollup, const List *relations, bool must_exist);

/* The relations that have a trigger of the rollup. */
extern List *bk_relations_with_triggers(const BkRollup *rollup);

extern void bk_drop_triggers(const BkRollup *rollup, const List *relations);

#endif
