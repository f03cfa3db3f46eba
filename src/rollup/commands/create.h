/* Creating a rollup. */
#ifndef BITKIT_ROLLUP_COMMANDS_CREATE_H
#define BITKIT_ROLLUP_COMMANDS_CREATE_H

#include "rollup/define/design.h"

/* Raises 42P07 if the name is taken. Returns the schema. */
extern Oid bk_place_for_rollup(const text *qualified_name, const char **name);

extern Oid bk_create_rollup(const BkDesign *design, Oid schema, const char *name, bool fills);

/* Raises an error unless the rollup's owner may read all that its query does. */
extern void bk_require_rights(const BkRollup *rollup);

#endif
