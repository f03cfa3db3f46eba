/* The planner's hooks, and the switches of what they do. */
#ifndef BITKIT_PLANNER_HOOKS_H
#define BITKIT_PLANNER_HOOKS_H

/* Each shortcut has one, so that its answers can be compared with those of the plain path. */
extern bool bk_enable_batch_scan;
extern bool bk_enable_count_fusion;
extern bool bk_enable_evaluate_once;
extern bool bk_enable_member_index;
extern bool bk_enable_rollup_rewrite;

extern void bk_planner_init(void);

#endif
