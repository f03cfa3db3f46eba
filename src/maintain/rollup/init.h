/* What loading the module does for rollups. */
#ifndef BITKIT_MAINTAIN_ROLLUP_INIT_H
#define BITKIT_MAINTAIN_ROLLUP_INIT_H

extern void bk_rollup_init(void);

#endif
