/* Comparing text and bytea values without a function call. */
#ifndef BITKIT_SCAN_READ_STRINGS_H
#define BITKIT_SCAN_READ_STRINGS_H

/* No short string has this bit. */
#define BK_LONG_STRING (UINT64CONST(1) << 63)

/* Whether a varlena must be fetched or decompressed before its bytes can be read. */
static inline bool
bk_is_toasted(Datum value)
{
	return VARATT_IS_EXTERNAL(DatumGetPointer(value)) ||
		   VARATT_IS_COMPRESSED(DatumGetPointer(value));
}

/* For varlenas that are not toasted. */
static inline bool
bk_same_bytes(Datum left, Datum right)
{
	Pointer a = DatumGetPointer(left);
	Pointer b = DatumGetPointer(right);

	return VARSIZE_ANY_EXHDR(a) == VARSIZE_ANY_EXHDR(b) &&
		   memcmp(VARDATA_ANY(a), VARDATA_ANY(b), VARSIZE_ANY_EXHDR(a)) == 0;
}

/*
 * A word that no other string has, for a string of up to 7 bytes. BK_LONG_STRING for a longer or a
 * toasted one. The pieces overlap in a shorter string, so that the length takes no branch.
 */
static inline uint64
bk_short_string(Datum value)
{
	if (unlikely(bk_is_toasted(value)))
		return BK_LONG_STRING;

	const uint8 *bytes = (const uint8 *) VARDATA_ANY(DatumGetPointer(value));
	uint64 length = VARSIZE_ANY_EXHDR(DatumGetPointer(value));

	if (length > 7)
		return BK_LONG_STRING;
	if (length < 2)
		return length == 0 ? 0 : length << 56 | bytes[0];
	return length << 56 | (uint64) bytes[length - 1] << 48 |
		   (uint64) bk_load16(bytes + Min(4, length - 2)) << 32 |
		   (uint64) bk_load16(bytes + Min(2, length - 2)) << 16 | bk_load16(bytes);
}

#endif
