/* Loading the module. */
#include "prelude.h"

#include "utils/guc.h"

#include "audience/funnel/init.h"
#include "bitset/init.h"
#include "bloom/init.h"
#include "bsi/init.h"
#include "dictionary/create.h"
#include "hll/init.h"
#include "filter_table/init.h"
#include "follow/capture.h"
#include "follow/leaves.h"
#include "interchange/recognize.h"
#include "planner/hooks.h"
#include "rollup/init.h"
#include "roaring/init.h"
#include "storage/settings.h"
#include "upgrade/old_filter.h"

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

	bk_storage_init();
	bk_bitset_init();
	bk_bloom_init();
	bk_bsi_init();
	bk_hll_init();
	bk_roaring_init(bk_recognize_bitmap);
	bk_funnel_init();
	bk_leaves_init();
	bk_capture_init();
	bk_dictionary_init();
	bk_filter_table_init();
	bk_rollup_init();
	bk_old_filter_init();
	bk_planner_init();
	MarkGUCPrefixReserved("bitkit");
}
