/* Whether the catalogs have the objects that this library expects. */
#include "prelude.h"

#include "server/own.h"
#include "server/version.h"

bool
bk_is_up_to_date(void)
{
	return OidIsValid(bk_own_function_named("bitkit_link"));
}

void
bk_require_update(void)
{
	if (!bk_is_up_to_date())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("extension \"bitkit\" is older than its library"),
				errhint("Run ALTER EXTENSION bitkit UPDATE."));
}
