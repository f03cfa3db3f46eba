/* What loading the module does for bit-sliced indexes. */
#include "prelude.h"

#include "bsi/init.h"

void
bk_bsi_init(void)
{
}
