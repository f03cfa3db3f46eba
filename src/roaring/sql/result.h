/* Bitmaps that pass from one operator to the next as expanded datums, without being flattened. */
#ifndef BITKIT_ROARING_SQL_RESULT_H
#define BITKIT_ROARING_SQL_RESULT_H

#include "common/expanded.h"
#include "roaring/core/set.h"

/*
 * Making a result: bk_result_begin() enters its memory context, the caller builds the set there,
 * and bk_result_end() leaves the context and returns a read-only datum.
 */
typedef struct BkResult BkResult;

extern BkResult *bk_result_begin(BkWidth width);
extern Datum bk_result_end(BkResult *result, BkSet set);

#define BK_RETURN_SET(expression)                                                                  \
	do                                                                                             \
	{                                                                                              \
		BkResult *result = bk_result_begin(width);                                                 \
		return bk_result_end(result, expression);                                                  \
	} while (0)

/* The set of a result, or NULL if the datum is not one. */
extern const BkSet *bk_result_set(Datum bitmap);

/*
 * The result of combining `set`, which is the given argument, with `operand`. The argument is
 * changed in place where common/in_place.h allows it.
 */
extern Datum bk_result_of_change(FunctionCallInfo fcinfo, int argument, BkSetOp op,
								 const BkSet *set, const BkSet *operand, BkWidth width);

/* Adds (OR) or removes (ANDNOT) a member in place and returns the result, or else (Datum) 0. */
extern Datum bk_result_change_member(FunctionCallInfo fcinfo, int argument, BkSetOp op,
									 uint64 member);

/* Tests for a member without making the changes that wait. False if the datum is not a result. */
extern bool bk_result_look_up(Datum bitmap, uint64 member, bool *is_member);

#endif
