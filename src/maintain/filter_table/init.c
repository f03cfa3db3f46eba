/* What loading the module does for filter tables. */
#include "prelude.h"

#include "maintain/filter_table/init.h"

void
bk_filter_table_init(void)
{
}
