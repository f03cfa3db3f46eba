/* What loading the module does for bitsets. */
#include "prelude.h"

#include "bitset/init.h"

void
bk_bitset_init(void)
{
}
