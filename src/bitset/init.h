/* What loading the module does for bitsets. */
#ifndef BITKIT_BITSET_INIT_H
#define BITKIT_BITSET_INIT_H

extern void bk_bitset_init(void);

#endif
