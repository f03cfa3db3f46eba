/* Comparing text and bytea values without a function call. */
#ifndef BITKIT_SCAN_KEYS_STRINGS_H
#define BITKIT_SCAN_KEYS_STRINGS_H

/* No short string's word has this bit. */
#define BK_LONG_STRING (UINT64CONST(1) << 63)

typedef struct BkBytes
{
	const uint8 *start;
	uint64 length;
} BkBytes;

/* Whether a varlena must be fetched or decompressed before its bytes can be read. */
static inline bool
bk_is_toasted(Datum value)
{
	return VARATT_IS_EXTERNAL(DatumGetPointer(value)) ||
		   VARATT_IS_COMPRESSED(DatumGetPointer(value));
}

/* Of a varlena that is not toasted. */
static inline BkBytes
bk_bytes_of(Datum value, bool is_padded)
{
	BkBytes bytes = {(const uint8 *) VARDATA_ANY(DatumGetPointer(value)),
					 VARSIZE_ANY_EXHDR(DatumGetPointer(value))};

	while (is_padded && bytes.length > 0 && bytes.start[bytes.length - 1] == ' ')
		bytes.length--;
	return bytes;
}

static inline bool
bk_same_bytes(BkBytes left, BkBytes right)
{
	return left.length == right.length && memcmp(left.start, right.start, left.length) == 0;
}

/*
 * A word that no other string has, for a string of up to 7 bytes, or else BK_LONG_STRING. The
 * pieces overlap in a shorter string, so that the length takes no branch.
 */
static inline uint64
bk_short_string(BkBytes bytes)
{
	uint64 length = bytes.length;

	if (length > 7)
		return BK_LONG_STRING;
	if (length < 2)
		return length == 0 ? 0 : length << 56 | bytes.start[0];
	return length << 56 | (uint64) bytes.start[length - 1] << 48 |
		   (uint64) bk_load16(bytes.start + Min(4, length - 2)) << 32 |
		   (uint64) bk_load16(bytes.start + Min(2, length - 2)) << 16 | bk_load16(bytes.start);
}

#endif
