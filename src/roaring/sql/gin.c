/* The GIN operator class: each member is a key. */
#include "prelude.h"

#include "access/gin.h"
#include "access/stratnum.h"

#include "roaring/core/unsigned_ids.h"
#include "roaring/sql/datum.h"

/* As numbered in the operator class. The last three are `@>` with one member. */
enum
{
	OVERLAPS = 1,
	CONTAINS,
	CONTAINED_BY,
	EQUALS,
	HAS_MEMBER,
	HAS_BIGINT,
	HAS_SMALLINT
};

/* A larger bitmap takes seconds to insert, and the index would dwarf the table. */
#define MAX_INDEXED_MEMBERS 1000000

/* GIN visits each key of a query for each row that it finds, so a long query is rechecked. */
#define MAX_ANY_KEYS 1000
#define MAX_ALL_KEYS 32

/* The keys of the first `count` members. */
static Datum *
member_keys(Datum bitmap, BkWidth width, int32 count)
{
	BkMemberCursor cursor = {.set = bk_roaring_set(bitmap, width)};
	Datum *keys = palloc(count * sizeof(Datum));
	uint64 member;

	for (int32 i = 0; i < count && bk_next_member(&cursor, &member); i++)
		keys[i] = bk_member_datum(member, width);
	return keys;
}

BK_ROARING_FUNCTION(bk_rb_gin_extract_value, bk_rb64_gin_extract_value)
{
	uint64 count = bk_roaring_count(PG_GETARG_DATUM(0), width);

	if (count > MAX_INDEXED_MEMBERS)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("bitmap has too many members for a GIN index"),
			errdetail("It has " UINT64_FORMAT ", and the limit is %d.", count, MAX_INDEXED_MEMBERS),
			errhint("GIN suits many rows of small bitmaps. Large ones are probed quickly "
					"without an index."));
	*(int32 *) PG_GETARG_POINTER(1) = (int32) count;
	PG_RETURN_POINTER(member_keys(PG_GETARG_DATUM(0), width, (int32) count));
}

static Oid
member_type(StrategyNumber strategy, BkWidth width)
{
	if (strategy == HAS_SMALLINT)
		return INT2OID;
	return strategy == HAS_BIGINT || width == BK_WIDTH_64 ? INT8OID : INT4OID;
}

BK_ROARING_FUNCTION(bk_rb_gin_extract_query, bk_rb64_gin_extract_query)
{
	int32 *key_count = (int32 *) PG_GETARG_POINTER(1);
	StrategyNumber strategy = PG_GETARG_UINT16(2);
	int32 *mode = (int32 *) PG_GETARG_POINTER(6);

	if (strategy > EQUALS)
	{
		Datum *key = palloc(sizeof(Datum));
		int64 number = bk_integer_of_datum(PG_GETARG_DATUM(0), member_type(strategy, width));

		*key = bk_member_datum(bk_number_to_member(number, width), width);
		*key_count = bk_number_fits(number, width) || bk_fits_only_unsigned(number, width);

		/* Extra data asks for a recheck, in which the operator refuses the rows that were found. */
		if (bk_fits_only_unsigned(number, width))
			*(Pointer **) PG_GETARG_POINTER(4) = palloc0(sizeof(Pointer));
		PG_RETURN_POINTER(key);
	}

	uint64 count = bk_roaring_count(PG_GETARG_DATUM(0), width);

	if (strategy == CONTAINS || strategy == EQUALS)
	{
		*key_count = (int32) Min(count, MAX_ALL_KEYS);
		if (count == 0)
			*mode = strategy == EQUALS ? GIN_SEARCH_MODE_INCLUDE_EMPTY : GIN_SEARCH_MODE_ALL;
	}
	else
	{
		*key_count = count > MAX_ANY_KEYS ? 0 : (int32) count;
		if (count > MAX_ANY_KEYS)
			*mode = GIN_SEARCH_MODE_ALL;
		else if (strategy == CONTAINED_BY)
			*mode = GIN_SEARCH_MODE_INCLUDE_EMPTY;
	}
	PG_RETURN_POINTER(member_keys(PG_GETARG_DATUM(0), width, *key_count));
}

BK_ROARING_FUNCTION(bk_rb_gin_consistent, bk_rb64_gin_consistent)
{
	const GinTernaryValue *found = (GinTernaryValue *) PG_GETARG_POINTER(0);
	StrategyNumber strategy = PG_GETARG_UINT16(1);
	int32 key_count = PG_GETARG_INT32(3);

	if (strategy == CONTAINED_BY || key_count == 0)
		PG_RETURN_GIN_TERNARY_VALUE(GIN_MAYBE);

	/* One key that is present decides an overlap, and one that is absent decides the others. */
	GinTernaryValue decisive = strategy == OVERLAPS ? GIN_TRUE : GIN_FALSE;
	bool unsure = strategy == EQUALS || (strategy == CONTAINS && key_count == MAX_ALL_KEYS) ||
				  PG_GETARG_POINTER(4) != NULL;

	for (int32 i = 0; i < key_count; i++)
	{
		if (found[i] == decisive)
			PG_RETURN_GIN_TERNARY_VALUE(decisive);
		unsure |= found[i] == GIN_MAYBE;
	}
	PG_RETURN_GIN_TERNARY_VALUE(unsure ? GIN_MAYBE : strategy == OVERLAPS ? GIN_FALSE : GIN_TRUE);
}
