/* An array of bitmaps as a function's result. */
#ifndef BITKIT_AUDIENCE_BITMAP_ARRAY_H
#define BITKIT_AUDIENCE_BITMAP_ARRAY_H

#include "roaring/core/accumulator.h"

/* The members of each accumulator, as the array type that the function is declared to return. */
extern Datum bk_bitmap_array(FunctionCallInfo fcinfo, BkAccumulator *accumulators, int count,
							 BkWidth width);

#endif
