/* The settings of hll. */
#include "bitkit.h"

void
bk_hll_init(void)
{
}
