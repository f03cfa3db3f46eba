/* What loading the module does for Bloom filters. */
#include "prelude.h"

#include "bloom/init.h"

void
bk_bloom_init(void)
{
	bk_bloom_register_sized_builders();
	bk_bloom_register_self_sizing_builders();
	bk_bloom_register_probes();
}
