/* The settings that a rollup's query runs under: its creator's, as far as they can change a result.
 */
#ifndef BITKIT_ROLLUP_DEFINE_SETTINGS_H
#define BITKIT_ROLLUP_DEFINE_SETTINGS_H

#include "nodes/parsenodes.h"

#include "server/role.h"

/* The current values of those that matter to a query, as a list of "name=value" strings. */
extern List *bk_settings_for(Query *query);

/* The schemas on the search path that is among them. */
extern List *bk_schemas_in(const List *settings);

/* Starts a security-restricted operation as the role, under the settings. */
extern BkRoleSwitch bk_enter_settings(Oid role, const List *settings);

/* Whether the session's own settings give the same results. */
extern bool bk_settings_hold(const List *settings);

#endif
