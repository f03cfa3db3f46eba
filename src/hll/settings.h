/* The session's settings for version-1 sketches. */
#ifndef BITKIT_HLL_SETTINGS_H
#define BITKIT_HLL_SETTINGS_H

#include "hll/shape.h"

extern int bk_hll_max_sparse;

/* The shape that the first `count` parameters and the session's defaults make. */
extern BkHllShape bk_hll_shape_with_defaults(const int64 *given, int count);

/* The same from the call's arguments, from `first` to the last. A NULL among them is 22004. */
extern BkHllShape bk_hll_shape_from_arguments(FunctionCallInfo fcinfo, int first);

#endif
