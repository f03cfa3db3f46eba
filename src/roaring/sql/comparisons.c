/* Equality, and the btree and hash operator classes. */
#include "prelude.h"

#include "roaring/sql/datum.h"

/* Sorts and index builds call these many times in one memory context, so they leave nothing. */
static MemoryContext scratch;

static MemoryContext
enter_scratch(void)
{
	if (scratch == NULL)
		scratch =
			AllocSetContextCreate(TopMemoryContext, "bitkit comparison", ALLOCSET_DEFAULT_SIZES);
	return MemoryContextSwitchTo(scratch);
}

static void
leave_scratch(MemoryContext caller)
{
	MemoryContextSwitchTo(caller);
	MemoryContextReset(scratch);
}

static int
compare_arguments(FunctionCallInfo fcinfo, BkWidth width, bool equality_only)
{
	MemoryContext caller = enter_scratch();
	const BkSet *a = BK_GETARG_SET(0);
	const BkSet *b = BK_GETARG_SET(1);
	int order = equality_only ? !bk_set_equals(a, b) : bk_set_compare(a, b);

	leave_scratch(caller);
	return order;
}

#define COMPARISON(name, relation, equality_only)                                                  \
	BK_ROARING_FUNCTION(bk_rb_##name, bk_rb64_##name)                                              \
	{                                                                                              \
		PG_RETURN_BOOL(compare_arguments(fcinfo, width, equality_only) relation 0);                \
	}                                                                                              \
	extern int no_such_variable

COMPARISON(equals, ==, true);
COMPARISON(not_equals, !=, true);
COMPARISON(lt, <, false);
COMPARISON(le, <=, false);
COMPARISON(gt, >, false);
COMPARISON(ge, >=, false);

BK_ROARING_FUNCTION(bk_rb_cmp, bk_rb64_cmp)
{
	PG_RETURN_INT32(compare_arguments(fcinfo, width, false));
}

static uint64
hash_argument(FunctionCallInfo fcinfo, BkWidth width, uint64 seed)
{
	MemoryContext caller = enter_scratch();
	uint64 hash = bk_set_hash(BK_GETARG_SET(0), seed);

	leave_scratch(caller);
	return hash;
}

BK_ROARING_FUNCTION(bk_rb_hash, bk_rb64_hash)
{
	PG_RETURN_INT32((int32) hash_argument(fcinfo, width, 0));
}

BK_ROARING_FUNCTION(bk_rb_hash_extended, bk_rb64_hash_extended)
{
	PG_RETURN_UINT64(hash_argument(fcinfo, width, PG_GETARG_INT64(1)));
}
