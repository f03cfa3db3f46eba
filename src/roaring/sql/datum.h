/* Roaring bitmaps as SQL values: reading arguments, and members. */
#ifndef BITKIT_ROARING_SQL_DATUM_H
#define BITKIT_ROARING_SQL_DATUM_H

#include "catalog/pg_type_d.h"

#include "roaring/sql/result.h"
#include "storage/reader.h"

/*
 * Defines the C functions of both widths, and starts the definition of the body that they share.
 * The body has `fcinfo` and `width`.
 */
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

/* For use in such a body. The member must be declared as the width's own: integer or bigint. */
#define BK_GETARG_SET(n) bk_roaring_set(PG_GETARG_DATUM(n), width)
#define BK_GETARG_MEMBER(n)                                                                        \
	(width == BK_WIDTH_32 ? (uint64) PG_GETARG_UINT32(n) : (uint64) PG_GETARG_INT64(n))

/* The upper bits of a smallint or integer Datum are not defined: hashtext() leaves them zero. */
static inline int64
bk_integer_of_datum(Datum datum, Oid type)
{
	return type == INT4OID   ? DatumGetInt32(datum)
		   : type == INT2OID ? DatumGetInt16(datum)
							 : DatumGetInt64(datum);
}

extern Oid bk_declared_type(FunctionCallInfo fcinfo, int argument);

/*
 * The one integer argument of a C function that SQL declares with several integer types. It keeps
 * the declared type in fn_extra. A direct call from C must pass a bigint.
 */
static inline int64
bk_integer_argument(FunctionCallInfo fcinfo, int argument)
{
	Oid type = fcinfo->flinfo != NULL ? (Oid) (uintptr_t) fcinfo->flinfo->fn_extra : INT8OID;

	if (unlikely(type == InvalidOid))
		type = bk_declared_type(fcinfo, argument);
	return bk_integer_of_datum(PG_GETARG_DATUM(argument), type);
}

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
