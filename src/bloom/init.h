/* What loading the module does for Bloom filters. */
#ifndef BITKIT_BLOOM_INIT_H
#define BITKIT_BLOOM_INIT_H

extern void bk_bloom_init(void);

#endif
