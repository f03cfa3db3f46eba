/* Loading the module. */
#include "bitkit.h"

#include "utils/guc.h"

BK_EXPORT(PG_MODULE_MAGIC);
BK_EXPORT(extern void _PG_init(void));

/* A loaded peer owns a setting that bitkit defines too, and may capture calls into CRoaring. */
static void
refuse_loaded_peer(const char *peer, const char *setting)
{
	if (GetConfigOption(setting, true, false) != NULL &&
		!(GetConfigOptionFlags(setting, false) & GUC_CUSTOM_PLACEHOLDER))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot load bitkit in a session that has loaded %s", peer),
				errdetail("Both define the setting \"%s\".", setting),
				errhint("Remove any preload of %s and reconnect, as docs/migrating.md describes.",
						peer));
}

void
_PG_init(void)
{
	refuse_loaded_peer("pg_roaringbitmap", "roaringbitmap.output_format");
	refuse_loaded_peer("postgresql-hll", "hll.force_groupagg");

	bk_cache_init();
	bk_hll_init();
	bk_roaring_init();
	MarkGUCPrefixReserved("bitkit");
}
