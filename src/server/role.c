/* Doing work as another role than the session's. */
#include "prelude.h"

#include "utils/guc.h"

#include "server/role.h"

void
bk_set_for_role(const char *setting, const char *value)
{
	set_config_option(setting, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

BkRoleSwitch
bk_enter_role(Oid role)
{
	BkRoleSwitch entered = {bk_current_identity(), NewGUCNestLevel()};

	SetUserIdAndSecContext(role, entered.previous.security_context | SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION);
	bk_set_for_role("search_path", "pg_catalog, pg_temp");

	return entered;
}

void
bk_leave_role(BkRoleSwitch entered)
{
	AtEOXact_GUC(false, entered.settings_level);
	SetUserIdAndSecContext(entered.previous.user, entered.previous.security_context);
}
