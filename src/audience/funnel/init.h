/* What loading the module does for funnels. */
#ifndef BITKIT_AUDIENCE_FUNNEL_INIT_H
#define BITKIT_AUDIENCE_FUNNEL_INIT_H

extern void bk_funnel_init(void);

/* A part of that. */
extern void bk_funnel_aggregate_init(void);

#endif
