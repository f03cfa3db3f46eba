/* Making and dropping the relations that a rollup consists of. */
#ifndef BITKIT_ROLLUP_COMMANDS_RELATIONS_H
#define BITKIT_ROLLUP_COMMANDS_RELATIONS_H

#include "rollup/define/design.h"

/*
 * Makes the relations behind a view, and returns a rollup that has only those. It belongs to
 * `owner`. It shares the private dictionaries of `predecessor`, which may be NULL, and of the
 * table's others.
 */
extern BkRollup *bk_create_storage(const BkDesign *design, Oid schema, const char *name, Oid owner,
								   const BkRollup *predecessor);

/* Creates or replaces the view, and sets it in `storage`. Then the table's writers know of it. */
extern void bk_create_view(BkRollup *storage, const BkDesign *design, Oid schema, const char *name);

/* Gives a rollup whichever of its index, guards and link it lacks. */
extern void bk_mend_relations(const BkRollup *rollup);

/* The relations that are only there for the view, as far as they still exist. */
extern List *bk_helper_relations(const BkRollup *rollup);

/* Locks all of a rollup's relations against everybody, without making writers queue for long. */
extern void bk_lock_relations(const BkRollup *rollup);

/* Drops the triggers that name a rollup's view. The view can then be dropped or replaced. */
extern void bk_untie_view(const BkRollup *rollup);

/* Drops those of these relations that no view needs any more. */
extern void bk_drop_unused(const List *relations);

/* New relations get numbered names while the old ones are there. This gives them the plain ones. */
extern void bk_name_helpers(const BkRollup *rollup);

#endif
