/* What loading the module does for bitsets. */
#ifndef BITKIT_BITSET_INIT_H
#define BITKIT_BITSET_INIT_H

extern void bk_bitset_init(void);

/* Its parts, each of which stands beside what it registers. */
extern void bk_bitset_register_builder(void);
extern void bk_bitset_register_probes(void);

#endif
