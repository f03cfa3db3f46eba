/* What loading the module does for Bloom filters. */
#ifndef BITKIT_BLOOM_INIT_H
#define BITKIT_BLOOM_INIT_H

extern void bk_bloom_init(void);

/* Its steps, each defined beside the functions that it offers to the batch scan. */
extern void bk_bloom_register_sized_builders(void);
extern void bk_bloom_register_self_sizing_builders(void);
extern void bk_bloom_register_probes(void);

#endif
