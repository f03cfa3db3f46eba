/* The warning for `#a - #b`, which PostgreSQL reads as `#(a - (#b))`. */
#ifndef BITKIT_PLANNER_PRECEDENCE_H
#define BITKIT_PLANNER_PRECEDENCE_H

#include "nodes/pathnodes.h"

/* `count` is a call of a type's count function, as its support function is shown it. */
extern void bk_warn_of_subtracted_count(PlannerInfo *root, FuncExpr *count);

#endif
