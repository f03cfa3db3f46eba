/* Ids that a bitmap cannot hold, because they are not numbers. */
#ifndef BITKIT_ROARING_SQL_OTHER_IDS_H
#define BITKIT_ROARING_SQL_OTHER_IDS_H

#include "nodes/nodes.h"

/* Whether the argument of rb_agg may be a literal or a parameter that was sent without a type. */
extern bool bk_is_untyped_id(const Node *id);

/* Raises 42883, with a hint at dictionaries. */
extern void bk_refuse_id_type(const char *aggregate, Oid type) __attribute__((noreturn));

#endif
