/* What loading the module does for rollups. */
#include "prelude.h"

#include "maintain/rollup/init.h"

void
bk_rollup_init(void)
{
}
