/* Finding the rows of `id <@ bitmap` through a btree on id. */
#ifndef BITKIT_ROARING_PLANNER_INDEX_H
#define BITKIT_ROARING_PLANNER_INDEX_H

#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"

#include "roaring/core/width.h"

/* `id = ANY (members)` as a list of one, or NIL if that would be wrong or is likely to be slow. */
extern List *bk_member_index_condition(SupportRequestIndexCondition *request, BkWidth width);

#endif
