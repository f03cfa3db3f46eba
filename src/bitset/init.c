/* What loading the module does for bitsets. */
#include "prelude.h"

#include "bitset/init.h"

void
bk_bitset_init(void)
{
	bk_bitset_register_builder();
	bk_bitset_register_probes();
}
