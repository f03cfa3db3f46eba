/*
 * Reading the digits of a numeric. The server keeps their layout to itself, but it is part of the
 * on-disk format. Only the short form is read, which nearly all values have.
 */
#ifndef BITKIT_COMPAT_NUMERIC_H
#define BITKIT_COMPAT_NUMERIC_H

#define BK_NUMERIC_BASE 10000

typedef struct BkShortNumeric
{
	bool is_negative;
	int scale;  /* how many decimal places it shows */
	int weight; /* the power of the base that its first digit stands for */
	int length;
	const char *digits; /* of 16 bits each, not aligned */
} BkShortNumeric;

/* Returns false for a toasted, a special or a long value. */
static inline bool
bk_read_short_numeric(Datum value, BkShortNumeric *number)
{
	Pointer stored = DatumGetPointer(value);

	if (VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored))
		return false;

	uint16 header = bk_load16(VARDATA_ANY(stored));

	*number = (BkShortNumeric){(header & 0x2000) != 0, (header & 0x1F80) >> 7,
							   (header & 0x3F) - (header & 0x40),
							   (int) (VARSIZE_ANY_EXHDR(stored) / sizeof(uint16)) - 1,
							   VARDATA_ANY(stored) + sizeof(uint16)};
	return (header & 0xC000) == 0x8000;
}

#endif
