/* The stored form of a bitset. */
#include "prelude.h"

#include "bitset/format.h"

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
	bk_copy_bytes(payload + BK_BITSET_HEADER_BYTES, bits.bytes, bits.size);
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
			errhint("For plain bits with no header, use bitset_from_bytes if the lowest bit of a "
					"byte comes first (set_bit, Java's BitSet), or bitset_from_redis if the "
					"highest does."));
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
