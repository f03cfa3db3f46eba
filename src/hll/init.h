/* What loading the module does for sketches. */
#ifndef BITKIT_HLL_INIT_H
#define BITKIT_HLL_INIT_H

extern void bk_hll_init(void);

#endif
