/* Roaring bitmaps as SQL values: reading arguments, and members. */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_proc.h"
#include "utils/array.h"
#include "utils/syscache.h"

#include "roaring/format/format.h"
#include "roaring/format/lookup.h"
#include "roaring/sql/datum.h"

StaticAssertDecl(SIZEOF_DATUM == 8, "an array of bigint Datums is read as an array of members");

Oid
bk_declared_type(FunctionCallInfo fcinfo, int argument)
{
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(fcinfo->flinfo->fn_oid));

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for function %u", fcinfo->flinfo->fn_oid);

	Oid type = ((Form_pg_proc) GETSTRUCT(row))->proargtypes.values[argument];

	ReleaseSysCache(row);
	fcinfo->flinfo->fn_extra = (void *) (uintptr_t) type; /* NOLINT(performance-no-int-to-ptr) */
	return type;
}

static const void *
decode(const char *data, Size size, BkWidth width)
{
	BkSet *view = palloc(sizeof(BkSet));

	*view = bk_view_stored(data, size, width);
	return view;
}

static const void *
decode32(const char *data, Size size)
{
	return decode(data, size, BK_WIDTH_32);
}

static const void *
decode64(const char *data, Size size)
{
	return decode(data, size, BK_WIDTH_64);
}

/* The set, if it is at hand; otherwise NULL, with the reader open. */
static inline const BkSet *
open_bitmap(Datum bitmap, BkWidth width, BkReader *reader)
{
	if (VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(bitmap)))
	{
		const BkSet *set = bk_result_set(bitmap);

		if (set != NULL)
			return set;
	}
	bk_reader_open(reader, bitmap);

	/* Buckets have no index, so a value that is being reused is better served by its view. */
	if (width == BK_WIDTH_64 && reader->entry != NULL && reader->data != NULL)
		return bk_reader_decoded(reader, decode64);
	return NULL;
}

const BkSet *
bk_roaring_set(Datum bitmap, BkWidth width)
{
	BkReader reader;
	const BkSet *set = open_bitmap(bitmap, width, &reader);

	return set ? set : bk_reader_decoded(&reader, width == BK_WIDTH_32 ? decode32 : decode64);
}

static inline bool
look_up(Datum bitmap, BkWidth width, uint64 member)
{
	BkReader reader;
	const BkSet *set = open_bitmap(bitmap, width, &reader);

	return set ? bk_set_contains(set, member) : bk_stored_contains(&reader, width, member);
}

bool
bk_roaring_contains(Datum bitmap, BkWidth width, uint64 member)
{
	bool is_member;

	if (VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(bitmap)) &&
		bk_result_look_up(bitmap, member, &is_member))
		return is_member;
	return BK_PROBING(look_up(bitmap, width, member));
}

uint64
bk_roaring_rank(Datum bitmap, BkWidth width, uint64 member)
{
	BkReader reader;
	const BkSet *set = open_bitmap(bitmap, width, &reader);

	return set ? bk_set_rank(set, member) : bk_stored_rank(&reader, width, member);
}

bool
bk_roaring_extreme(Datum bitmap, BkWidth width, bool greatest, uint64 *member)
{
	BkReader reader;
	const BkSet *set = open_bitmap(bitmap, width, &reader);

	if (set == NULL)
		return bk_stored_extreme(&reader, width, greatest, member);
	if (set->length > 0)
		*member = bk_chunk_extreme(&set->chunks[greatest ? set->length - 1 : 0], greatest);
	return set->length > 0;
}

void
bk_member_out_of_range(int64 number)
{
	ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("value " INT64_FORMAT " is out of range for type roaringbitmap", number),
			errdetail("Its members are of type integer."),
			errhint("Use roaringbitmap64, whose members are of type bigint."));
}

Datum
bk_members_array(const BkSet *set, BkWidth width)
{
	Oid type = width == BK_WIDTH_32 ? INT4OID : INT8OID;
	Size element = width == BK_WIDTH_32 ? sizeof(int32) : sizeof(int64);
	uint64 limit = Min(MaxArraySize, (MaxAllocSize - ARR_OVERHEAD_NONULLS(1)) / element);
	uint64 count = bk_set_count(set);

	if (count == 0)
		PG_RETURN_ARRAYTYPE_P(construct_empty_array(type));
	if (count > limit)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("bitmap has too many members for an array"),
				errdetail("It has " UINT64_FORMAT ", and the limit is " UINT64_FORMAT ".", count,
						  limit),
				errhint("List the members as rows, or a page at a time."));

	Size size = ARR_OVERHEAD_NONULLS(1) + count * element;
	ArrayType *array = palloc(size);
	BkMemberCursor cursor = {.set = set};
	uint64 member;

	*array = (ArrayType){.ndim = 1, .elemtype = type};
	SET_VARSIZE(array, size);
	ARR_DIMS(array)[0] = (int) count;
	ARR_LBOUND(array)[0] = 1;
	for (char *out = ARR_DATA_PTR(array); bk_next_member(&cursor, &member); out += element)
		if (width == BK_WIDTH_32)
			bk_store32(out, (uint32) member);
		else
			bk_store64(out, member);
	PG_RETURN_ARRAYTYPE_P(array);
}
