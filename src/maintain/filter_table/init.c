/* What loading the module does for filter tables. */
#include "prelude.h"

#include "maintain/filter_table/init.h"
#include "maintain/filter_table/trigger.h"

void
bk_filter_table_init(void)
{
	bk_listen_to_ddl(bk_filter_tables_follow_ddl);
}
