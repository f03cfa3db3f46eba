#ifndef BITKIT_PLANNER_INIT_H
#define BITKIT_PLANNER_INIT_H

/* Each rewrite has a switch, so that its answers can be compared with those of the plain path. */
extern bool bk_enable_count_fusion;
extern bool bk_enable_evaluate_once;
extern bool bk_enable_member_index;

extern void bk_planner_init(void);

#endif
