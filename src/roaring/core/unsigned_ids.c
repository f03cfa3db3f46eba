/* The error for an id that a 32-bit bitmap holds as a negative member. */
#include "prelude.h"

#include "roaring/core/unsigned_ids.h"

void
bk_refuse_unsigned_id(int64 number)
{
	ereport(
		ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
		errmsg("value " INT64_FORMAT " is out of range for type roaringbitmap", number),
		errdetail("The bitmap has the member %d, which has the same 32 bits.", (int32) number),
		errhint("If the ids are unsigned, test with rb_contains_unsigned(b, id), remove with "
				"b - rb_build_unsigned(ARRAY[id]), or widen with rb64_from_unsigned(b). If they "
				"are signed, cast the bitmap to roaringbitmap64."));
}
