/* Equality, order and hash for a type whose equal values have equal bytes. */
#ifndef BITKIT_COMMON_BYTEWISE_H
#define BITKIT_COMMON_BYTEWISE_H

#include "common/ordering.h"

/* By size and then by bytes, so that values of different sizes are told apart unread. */
extern int bk_compare_bytewise(Datum left, Datum right);

extern uint64 bk_hash_bytewise(Datum value, uint64 seed);

/* Defines, under the names given, the functions of a B-tree and of a hash operator class. */
#define BK_BYTEWISE_FUNCTIONS(eq, ne, cmp, lt, le, gt, ge, hash, hash_extended)                    \
	BK_FUNCTION(eq)                                                                                \
	{                                                                                              \
		PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(bk_compare_bytewise) == 0);                            \
	}                                                                                              \
	BK_FUNCTION(ne)                                                                                \
	{                                                                                              \
		PG_RETURN_BOOL(BK_COMPARE_ARGUMENTS(bk_compare_bytewise) != 0);                            \
	}                                                                                              \
	BK_FUNCTION(hash)                                                                              \
	{                                                                                              \
		PG_RETURN_INT32((int32) BK_IN_SCRATCH(bk_hash_bytewise(PG_GETARG_DATUM(0), 0)));           \
	}                                                                                              \
	BK_FUNCTION(hash_extended)                                                                     \
	{                                                                                              \
		PG_RETURN_UINT64(BK_IN_SCRATCH(bk_hash_bytewise(PG_GETARG_DATUM(0), PG_GETARG_INT64(1)))); \
	}                                                                                              \
	BK_ORDERING_FUNCTIONS(bk_compare_bytewise, cmp, lt, le, gt, ge)

#endif
