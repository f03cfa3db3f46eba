/* Steering reads of parts to their index. */
#ifndef BITKIT_MAINTAIN_ROLLUP_COSTS_H
#define BITKIT_MAINTAIN_ROLLUP_COSTS_H

extern void bk_rollup_costs_init(void);

#endif
