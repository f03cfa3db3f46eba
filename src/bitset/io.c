/* Text and binary input and output of bitsets. */
#include "prelude.h"

#include <ctype.h>

#include "bitset/format.h"
#include "bitset/set.h"
#include "common/io.h"
#include "common/members.h"

static const BkValueType bitset_type;

static Datum
load(const BkInput *input, pg_attribute_unused() int variant)
{
	return PointerGetDatum(
		bk_bitset_validate(input->data, input->size, input->sqlstate, input->escontext));
}

typedef struct Extremes
{
	int64 lowest, highest;
} Extremes;

static void
track_extremes(void *sink, int64 position)
{
	Extremes *extremes = sink;

	extremes->lowest = Min(extremes->lowest, position);
	extremes->highest = Max(extremes->highest, position);
}

static void
add_position(void *set, int64 position)
{
	bk_bitset_add(set, position);
}

/* The first pass refuses a bad literal before any memory is spent on it. */
static bytea *
parse_members(const char *text, Node *escontext)
{
	Extremes extremes = {0};
	BkBitset set = BK_EMPTY_BITSET;

	if (!bk_parse_members(text, "bitset", PG_INT64_MIN, PG_INT64_MAX, track_extremes, &extremes,
						  escontext) ||
		!bk_bitset_check_storable(extremes.lowest, escontext) ||
		!bk_bitset_check_storable(extremes.highest, escontext))
		return NULL;
	bk_bitset_reserve(&set, extremes.highest);
	bk_parse_members(text, "bitset", 0, extremes.highest, add_position, &set, NULL);

	bytea *value = bk_bitset_flatten(bk_bitset_bits(&set));

	pfree(set.bytes);
	return value;
}

static Datum
parse(const char *text, pg_attribute_unused() int variant, Node *escontext)
{
	char first = *bk_skip_space(text);

	if (first == '{')
		return PointerGetDatum(parse_members(text, escontext));
	if (first != '\\')
		ereturn(escontext, (Datum) 0, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("invalid input syntax for type bitset"),
				errdetail("A bitset is written as {1,5,9}, or as \\x and hex digits."),
				isdigit((unsigned char) first)
					? errhint("Cast a single position to bigint, or a string of bits to varbit.")
					: 0);

	/* Hex, with white space before it. */
	return bk_value_from_hex(text, &bitset_type, -1, escontext);
}

static const BkValueType bitset_type = {.name = "bitset", .load = load, .parse = parse};

BK_INPUT_FUNCTIONS(bitset_type, bk_bitset_in, bk_bitset_recv, bk_bitset_from_bytea);
BK_OUTPUT_FUNCTIONS(bk_bitset_out, bk_bitset_send);
