/* What loading the module does for Bloom filters. */
#include "prelude.h"

#include "bloom/init.h"

void
bk_bloom_init(void)
{
}
