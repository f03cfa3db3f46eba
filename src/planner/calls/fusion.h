/*
 * Fusion turns the count of a set operation, such as rb_cardinality(a & b), into a kernel that
 * builds no set. A type declares its count function with SUPPORT bitkit_fuse_count, and registers
 * its operations here.
 */
#ifndef BITKIT_PLANNER_FUSION_H
#define BITKIT_PLANNER_FUSION_H

typedef struct BkFusion
{
	PGFunction operation;    /* by which the call is recognised */
	PGFunction kernel;       /* takes the same arguments, and returns the count */
	const char *kernel_name; /* in SQL */
} BkFusion;

/* Called while the module loads. The entries must be static. */
extern void bk_register_fusions(const BkFusion *fusions, int count);

extern bool bk_is_count_kernel(PGFunction function);

#endif
