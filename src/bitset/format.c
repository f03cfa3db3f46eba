/* The stored form of a bitset, and its text. */
#include "prelude.h"

#include <ctype.h>

#include "bitset/format.h"
#include "bitset/set.h"
#include "common/members.h"

StaticAssertDecl(BK_BITSET_MAX_POSITION < PG_UINT32_MAX, "the count of a full bitset fits a u32");

bool
bk_bitset_check_storable(int64 position, Node *escontext)
{
	if (position < 0)
		ereturn(escontext, false, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("bitset position " INT64_FORMAT " is negative", position),
				errhint("Positions start at 0. A roaringbitmap64 holds negative members too."));
	if (position > BK_BITSET_MAX_POSITION)
		ereturn(escontext, false, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("bitset position " INT64_FORMAT " is too large", position),
				errdetail("It needs " INT64_FORMAT " bytes, and the limit is " UINT64_FORMAT
						  " (500 MiB), which holds positions up to " INT64_FORMAT ".",
						  BK_BITSET_HEADER_BYTES + position / 8 + 1, BK_MAX_VALUE_BYTES,
						  BK_BITSET_MAX_POSITION),
				errhint("For large or sparse ids use roaringbitmap64, or bloom if the answer "
						"need not be exact."));
	return true;
}

void
bk_bitset_flatten_into(BkBits bits, void *value)
{
	uint8 *payload = (uint8 *) value + VARHDRSZ;

	SET_VARSIZE(value, bk_bitset_flat_size(bits));
	payload[0] = BK_BITSET_VERSION;
	bk_store32(payload + BK_BITSET_COUNT_OFFSET, (uint32) bk_bits_count(bits));
	bk_bits_copy(payload + BK_BITSET_HEADER_BYTES, bits.bytes, bits.size);
}

bytea *
bk_bitset_flatten(BkBits bits)
{
	bytea *value = palloc(bk_bitset_flat_size(bits));

	bk_bitset_flatten_into(bits, value);
	return value;
}

static bytea *
invalid(int sqlstate, const char *reason, Node *escontext)
{
	ereturn(escontext, NULL, errcode(sqlstate), errmsg("invalid bitset value"),
			errdetail("%s", reason),
			errhint("Bytes with no header, such as a Redis bitmap, go through bitset_from_redis."));
}

bytea *
bk_bitset_validate(const char *data, Size size, int sqlstate, Node *escontext)
{
	if (size < BK_BITSET_HEADER_BYTES)
		return invalid(
			sqlstate,
			psprintf("It ends after %zu of the header's %d bytes.", size, BK_BITSET_HEADER_BYTES),
			escontext);
	if (data[0] != BK_BITSET_VERSION)
		return invalid(sqlstate, psprintf("Format version %d is unknown.", (uint8) data[0]),
					   escontext);
	if (!bk_check_size("bitset", (double) size, NULL, escontext))
		return NULL;

	BkBits bits = {(const uint8 *) data + BK_BITSET_HEADER_BYTES, size - BK_BITSET_HEADER_BYTES};
	bytea *value = bk_bitset_flatten(bk_bits_trim(bits));
	uint32 declared = bk_load32(data + BK_BITSET_COUNT_OFFSET);
	uint32 counted = bk_load32(VARDATA(value) + BK_BITSET_COUNT_OFFSET);

	if (declared != counted)
		return invalid(
			sqlstate,
			psprintf("Its header gives a count of %u, and its bits one of %u.", declared, counted),
			escontext);
	return value;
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

bytea *
bk_bitset_parse(const char *text, Node *escontext)
{
	char first = *bk_skip_space(text);

	if (first == '{')
		return parse_members(text, escontext);
	if (first != '\\')
		ereturn(escontext, NULL, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("invalid input syntax for type bitset"),
				errdetail("A bitset is written as {1,5,9}, or as \\x and hex digits."),
				isdigit((unsigned char) first)
					? errhint("Cast a single position to bigint, or a string of bits to varbit.")
					: 0);

	bytea *decoded = bk_hex_in(text, "bitset", ERRCODE_INVALID_TEXT_REPRESENTATION, escontext);

	if (decoded == NULL)
		return NULL;

	bytea *value = bk_bitset_validate(VARDATA(decoded), VARSIZE(decoded) - VARHDRSZ,
									  ERRCODE_INVALID_TEXT_REPRESENTATION, escontext);

	pfree(decoded);
	return value;
}
