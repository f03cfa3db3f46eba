/* Testing a bitmap for a number that need not fit it. */
#ifndef BITKIT_ROARING_SQL_MEMBERS_H
#define BITKIT_ROARING_SQL_MEMBERS_H

#include "roaring/core/width.h"

/* False for a number that does not fit, or the error of core/unsigned_ids.h. */
extern bool bk_roaring_has_number(Datum bitmap, BkWidth width, int64 number);

#endif
