/* The functions of a B-tree operator class, from one that compares two datums as memcmp() does. */
#ifndef BITKIT_COMMON_ORDERING_H
#define BITKIT_COMMON_ORDERING_H

#include "storage/scratch.h"

#define BK_COMPARE_ARGUMENTS(compare) BK_IN_SCRATCH(compare(PG_GETARG_DATUM(0), PG_GETARG_DATUM(1)))

/* Defines the five functions, under the names given. */
#define BK_ORDERING_FUNCTIONS(compare, cmp, lt, le, gt, ge)                                        \
	BK_FUNCTION(cmp)                                                                               \
	{                                                                                              \
		PG_RETURN_INT32(BK_COMPARE_ARGUMENTS(compare));                                            \
	}                                                                                              \
	BK_FUNCTION(lt)                                                                                \
	{                                                                                              \
		PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(compare) < 0);                                         \
	}                                                                                              \
	BK_FUNCTION(le)                                                                                \
	{                                                                                              \
		PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(compare) <= 0);                                        \
	}                                                                                              \
	BK_FUNCTION(gt)                                                                                \
	{                                                                                              \
		PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(compare) > 0);                                         \
	}                                                                                              \
	BK_FUNCTION(ge)                                                                                \
	{                                                                                              \
		PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(compare) >= 0);                                        \
	}                                                                                              \
	extern int no_such_variable

#endif
