/* What loading the module does for sketches. */
#ifndef BITKIT_HLL_INIT_H
#define BITKIT_HLL_INIT_H

extern void bk_hll_init(void);

/* Its parts, each of which stands beside what it registers. */
extern void bk_hll_define_settings(void);
extern void bk_hll_register_hashval_builder(void);
extern void bk_hll_register_native_builders(void);
extern void bk_hll_register_batch_hashes(void);

#endif
