/* What loading the module does for rollups. */
#include "prelude.h"

#include "maintain/dictionary/dictionary.h"
#include "maintain/rollup/costs.h"
#include "maintain/rollup/erase.h"
#include "maintain/rollup/events.h"
#include "maintain/rollup/init.h"

void
bk_rollup_init(void)
{
	bk_rollup_costs_init();
	bk_listen_to_ddl(bk_rollups_after_ddl);
	bk_dictionary_deleted_hook = bk_notice_deleted_keys;
}
