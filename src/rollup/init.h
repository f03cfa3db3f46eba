#ifndef BITKIT_ROLLUP_INIT_H
#define BITKIT_ROLLUP_INIT_H

extern void bk_rollup_init(void);

#endif
