/* Text and binary I/O, and casts. */
#include "prelude.h"

#include "lib/stringinfo.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "common/io.h"
#include "common/members.h"
#include "common/value.h"
#include "roaring/core/accumulator.h"
#include "roaring/format/format.h"
#include "roaring/init.h"
#include "roaring/sql/datum.h"
#include "roaring/sql/io.h"

/* The keys of the members that are negative as integer, and what sign extension adds to them. */
#define FIRST_NEGATIVE_KEY 0x8000
#define SIGN_EXTENSION UINT64CONST(0xFFFFFFFF0000)

bool
bk_roaring_validate(const char *data, Size size, BkWidth width, bool from_text, BkSet *view,
					Node *escontext)
{
	BkFormatFault fault;

	if (!bk_check_size(bk_width_type_name(width), (double) size, NULL, escontext))
		return false;

	bool is_valid = bk_view_input(data, size, width, view, &fault);

	if (is_valid && fault.used == size)
		return true;

	/* Bytes in another format can happen to begin like a short bitmap. */
	const char *other_format = bk_name_other_format(data, size, width);

	if (is_valid && other_format == NULL)
		return true;
	if (is_valid)
		fault = (BkFormatFault){
			.reason = psprintf("Only the first %zu of %zu bytes are a bitmap of this type.",
							   fault.used, size),
			.in_framing = true};

	const char *hint = other_format != NULL ? other_format : fault.hint;

	ereturn(escontext, false,
			errcode(fault.in_framing && !from_text ? ERRCODE_INVALID_BINARY_REPRESENTATION
												   : ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("invalid %s value", bk_width_type_name(width)), errdetail("%s", fault.reason),
			hint != NULL ? errhint("%s", hint) : 0);
}

static Datum
flatten_input(const BkSet *set, BkWidth width, BkForms forms, Node *escontext)
{
	if (!bk_check_size(bk_width_type_name(width), (double) bk_set_measure(set, width, forms), NULL,
					   escontext))
		return (Datum) 0;
	return PointerGetDatum(bk_set_flatten(set, width, forms));
}

/* Input is written out afresh, because lookups trust the offset table that validation ignores. */
static Datum
load_bytes(const BkInput *input, int width)
{
	BkSet view;

	if (!bk_roaring_validate(input->data, input->size, width, input->from_text, &view,
							 input->escontext))
		return (Datum) 0;
	return flatten_input(&view, width, BK_FORMS_UNCHANGED, input->escontext);
}

static void
accept_integer(void *accumulator, int64 number)
{
	bk_accumulator_add_member(accumulator, (uint32) number);
}

static void
accept_bigint(void *accumulator, int64 number)
{
	bk_accumulator_add_member(accumulator, (uint64) number);
}

static Datum
parse_list(const char *text, int width, Node *escontext)
{
	int64 greatest = (int64) (bk_width_last_member(width) / 2);
	BkAccumulator members;

	bk_accumulator_init(&members, BK_OR);
	if (!bk_parse_members(text, bk_width_type_name(width), -greatest - 1, greatest,
						  width == BK_WIDTH_32 ? accept_integer : accept_bigint, &members,
						  escontext))
		return (Datum) 0;

	BkSet set = bk_accumulator_view(&members);

	return flatten_input(&set, width, BK_FORMS_NO_RUNS, escontext);
}

static const BkValueType narrow_type = {"roaringbitmap", BK_WIDTH_32, load_bytes, parse_list,
										ERRCODE_INVALID_PARAMETER_VALUE};
static const BkValueType wide_type = {"roaringbitmap64", BK_WIDTH_64, load_bytes, parse_list,
									  ERRCODE_INVALID_PARAMETER_VALUE};

BK_INPUT_FUNCTIONS(narrow_type, bk_rb_in, bk_rb_recv, bk_rb_from_bytea);
BK_INPUT_FUNCTIONS(wide_type, bk_rb64_in, bk_rb64_recv, bk_rb64_from_bytea);

/* Refuses at once a list that is sure to pass the largest string. */
static void
check_list_length(const BkSet *set, BkWidth width)
{
	char digits[MAXINT8LEN + 1];
	uint64 length = 0;

	for (int64 i = 0; i < set->length; i++)
	{
		const BkChunk *chunk = &set->chunks[i];
		int first = pg_lltoa(bk_member_to_number(bk_chunk_member(chunk, 0), width), digits);
		int last =
			pg_lltoa(bk_member_to_number(bk_chunk_member(chunk, BK_CHUNK_LAST), width), digits);

		CHECK_FOR_INTERRUPTS();
		length += (uint64) chunk->count * (Min(first, last) + 1);
	}
	if (length >= MaxAllocSize)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("bitmap has too many members to print as a list"),
				errdetail("Its " UINT64_FORMAT " members need more than the limit of %zu bytes.",
						  bk_set_count(set), MaxAllocSize),
				errhint("Set roaringbitmap.output_format to bytea."));
}

static char *
list_members(const BkSet *set, BkWidth width)
{
	BkMemberCursor cursor = {.set = set};
	StringInfoData text;
	uint64 member;

	check_list_length(set, width);
	initStringInfo(&text);
	appendStringInfoChar(&text, '{');
	while (bk_next_member(&cursor, &member))
	{
		enlargeStringInfo(&text, MAXINT8LEN + 2);
		if (text.len > 1)
			text.data[text.len++] = ',';
		text.len += pg_lltoa(bk_member_to_number(member, width), text.data + text.len);
	}
	appendStringInfoChar(&text, '}');
	return text.data;
}

BK_ROARING_FUNCTION(bk_rb_out, bk_rb64_out)
{
	if (bk_roaring_output_format == BK_OUTPUT_BYTEA)
		return bk_value_out(fcinfo);

	/* A value that is read only to be printed should not enter the cache. */
	Datum flat = PointerGetDatum(PG_GETARG_BYTEA_PP(0));

	PG_RETURN_CSTRING(list_members(bk_roaring_set(flat, width), width));
}

BK_ROARING_FUNCTION(bk_rb_send, bk_rb64_send)
{
	return bk_value_send(fcinfo);
}

BK_ROARING_FUNCTION(bk_rb_build, bk_rb64_build)
{
	ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	const void *elements = ARR_DATA_PTR(array);
	BkAccumulator members;

	if (array_contains_nulls(array))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("array must not contain nulls"),
				errhint("Remove them with array_remove(array, NULL)."));
	bk_accumulator_init(&members, BK_OR);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		bk_accumulator_add_member(&members, width == BK_WIDTH_32 ? ((const uint32 *) elements)[i]
																 : ((const uint64 *) elements)[i]);
	}

	BkSet set = bk_accumulator_view(&members);

	PG_RETURN_POINTER(bk_set_flatten(&set, width, BK_FORMS_NO_RUNS));
}

/* A copy in which the keys from FIRST_NEGATIVE_KEY on are sign-extended, or no longer are. */
static BkSet
toggle_sign_extension(const BkSet *set)
{
	BkSet copy = bk_set_copy(set);

	for (int64 i = bk_set_seek(&copy, 0, FIRST_NEGATIVE_KEY); i < copy.length; i++)
		copy.chunks[i].key ^= SIGN_EXTENSION;
	return copy;
}

BK_FUNCTION(bk_rb64_from_roaringbitmap)
{
	const BkSet *set = bk_roaring_set(PG_GETARG_DATUM(0), BK_WIDTH_32);
	const BkWidth width = BK_WIDTH_64;

	BK_RETURN_SET(toggle_sign_extension(set));
}

BK_FUNCTION(bk_rb64_from_unsigned)
{
	const BkSet *set = bk_roaring_set(PG_GETARG_DATUM(0), BK_WIDTH_32);
	const BkWidth width = BK_WIDTH_64;

	BK_RETURN_SET(bk_set_copy(set));
}

BK_FUNCTION(bk_rb64_to_roaringbitmap)
{
	const BkSet *set = bk_roaring_set(PG_GETARG_DATUM(0), BK_WIDTH_64);
	const BkWidth width = BK_WIDTH_32;
	int64 beyond = bk_set_seek(set, 0, FIRST_NEGATIVE_KEY);

	if (beyond < set->length && set->chunks[beyond].key < (SIGN_EXTENSION | FIRST_NEGATIVE_KEY))
		bk_member_out_of_range((int64) bk_chunk_extreme(&set->chunks[beyond], false));
	BK_RETURN_SET(toggle_sign_extension(set));
}
