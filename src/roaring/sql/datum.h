/* Roaring bitmaps as SQL values: arguments, expanded results and members. */
#ifndef BITKIT_ROARING_SQL_DATUM_H
#define BITKIT_ROARING_SQL_DATUM_H

#include "common/expanded.h"
#include "storage/reader.h"
#include "roaring/core/set.h"

/* Starts the definition of a body that has `fcinfo` and `width`, and serves both SQL functions. */
#define BK_ROARING_FUNCTION(narrow, wide)                                                          \
	static pg_attribute_always_inline Datum narrow##_body(FunctionCallInfo fcinfo, BkWidth width); \
	BK_FUNCTION(narrow)                                                                            \
	{                                                                                              \
		return narrow##_body(fcinfo, BK_WIDTH_32);                                                 \
	}                                                                                              \
	BK_FUNCTION(wide)                                                                              \
	{                                                                                              \
		return narrow##_body(fcinfo, BK_WIDTH_64);                                                 \
	}                                                                                              \
	static pg_attribute_always_inline Datum narrow##_body(FunctionCallInfo fcinfo,                 \
														  pg_attribute_unused() BkWidth width)

/* For use in such a body. */
#define BK_GETARG_SET(n) bk_roaring_set(PG_GETARG_DATUM(n), width)
#define BK_GETARG_MEMBER(n) bk_number_to_member((int64) PG_GETARG_DATUM(n), width)

/* The whole set. It is borrowed on the terms of storage/reader.h. */
extern const BkSet *bk_roaring_set(Datum bitmap, BkWidth width);

/* These read no more of a stored value than they need. */
extern bool bk_roaring_contains(Datum bitmap, BkWidth width, uint64 member);
extern uint64 bk_roaring_rank(Datum bitmap, BkWidth width, uint64 member);
extern bool bk_roaring_extreme(Datum bitmap, BkWidth width, bool greatest, uint64 *member);

static inline uint64
bk_roaring_count(Datum bitmap, BkWidth width)
{
	return bk_roaring_rank(bitmap, width, PG_UINT64_MAX);
}

/*
 * Making a result: bk_result_begin() enters its memory context, the caller builds the set there,
 * and bk_result_end() leaves. A result is never changed afterwards, so an error cannot damage one.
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

static inline Datum
bk_member_datum(uint64 member, BkWidth width)
{
	return width == BK_WIDTH_32 ? Int32GetDatum((int32) member) : Int64GetDatum((int64) member);
}

extern void bk_member_out_of_range(int64 number) __attribute__((noreturn));

/* The member that a bigint stands for; 22003 if the width has none. */
static inline uint64
bk_checked_member(int64 number, BkWidth width)
{
	if (unlikely(!bk_number_fits(number, width)))
		bk_member_out_of_range(number);
	return bk_number_to_member(number, width);
}

/* An integer[] or bigint[] of the members; 54000 if an array cannot hold them. */
extern Datum bk_members_array(const BkSet *set, BkWidth width);

typedef enum BkOutputFormat
{
	BK_OUTPUT_BYTEA,
	BK_OUTPUT_ARRAY
} BkOutputFormat;

extern int bk_roaring_output_format;

#endif
