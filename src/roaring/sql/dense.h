/* Roaring bitmaps to and from plain bits, in which bit i of byte j stands for member 8j + i. */
#ifndef BITKIT_ROARING_SQL_DENSE_H
#define BITKIT_ROARING_SQL_DENSE_H

#include "roaring/core/width.h"

/* Raises 22003 if a member does not fit the width's signed type. `bits` needs no alignment. */
extern Datum bk_roaring_from_bits(const char *bits, Size size, BkWidth width);

/* The greatest member, or -1 if there is none. Raises 22003 if any member is negative. */
extern int64 bk_roaring_last_bit(Datum bitmap, BkWidth width);

/* Fills all `size` bytes, which must reach the greatest member. */
extern void bk_roaring_to_bits(Datum bitmap, BkWidth width, char *bits, Size size);

#endif
