/* Doing work as another role than the session's. */
#include "prelude.h"

#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/guc.h"

#include "maintain/role.h"

void
bk_set_for_role(const char *setting, const char *value)
{
	set_config_option(setting, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

BkRoleSwitch
bk_enter_role(Oid role)
{
	BkRoleSwitch entered = {bk_current_identity(), NewGUCNestLevel()};

	SetUserIdAndSecContext(role, entered.previous.security_context | SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION);
	bk_set_for_role("search_path", "pg_catalog, pg_temp");

	/* Casts to text obey these two, although they are marked immutable. */
	if (extra_float_digits <= 0)
		bk_set_for_role("extra_float_digits", "1");
	if (bytea_output != BYTEA_OUTPUT_HEX)
		bk_set_for_role("bytea_output", "hex");
	return entered;
}

void
bk_leave_role(BkRoleSwitch entered)
{
	AtEOXact_GUC(false, entered.settings_level);
	SetUserIdAndSecContext(entered.previous.user, entered.previous.security_context);
}
