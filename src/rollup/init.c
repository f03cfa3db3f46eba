/* Setting rollups up as the module loads. */
#include "prelude.h"

#include "rollup/commands/events.h"
#include "rollup/commands/keys.h"
#include "rollup/define/rollup.h"
#include "rollup/init.h"
#include "rollup/shards/reading.h"

void
bk_rollup_init(void)
{
	bk_register_follower_kind(&bk_rollup_kind);
	bk_listen_to_ddl(bk_rollup_listener);
	bk_rollup_keys_init();
	bk_shard_reading_init();
}
