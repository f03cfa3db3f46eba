/* What loading the module does for sketches. */
#include "prelude.h"

#include "hll/init.h"

void
bk_hll_init(void)
{
	bk_hll_define_settings();
	bk_hll_register_hashval_builder();
	bk_hll_register_native_builders();
	bk_hll_register_batch_hashes();
}
