/* What loading the module does for the batch scan. */
#include "prelude.h"

#include "scan/init.h"

void
bk_scan_init(void)
{
}
