/* The bytes in which other programs keep Bloom filters: a short header, and then the bits. */
#ifndef BITKIT_BLOOM_FORMATS_H
#define BITKIT_BLOOM_FORMATS_H

#include "lib/stringinfo.h"

#include "bloom/shape.h"

typedef struct BkBloomFormat
{
	const char *name;
	const char *key_types; /* the SQL types that its keys may have, for messages */
	bool is_big_endian;    /* in words of eight bytes */

	/*
	 * Sets `hash`, `hashes` and `blocks`, having checked that exactly those blocks follow the
	 * header. Returns NULL, or a sentence on what is wrong.
	 */
	const char *(*read_header)(const uint8 *data, Size size, BkBloomShape *shape);
	void (*write_header)(StringInfo out, const BkBloomShape *shape);
} BkBloomFormat;

/* Ignores letter case and surrounding white space. Raises 22023 for an unknown name. */
extern const BkBloomFormat *bk_bloom_format_named(const char *name);

/* The format in which these bytes are valid, or NULL. For hints only. */
extern const BkBloomFormat *bk_bloom_recognize_format(const uint8 *data, Size size);

/* An errhint() that tells how to import bytes of this format. */
extern int bk_bloom_format_hint(const BkBloomFormat *format);

/* Copies a filter's bits into or out of the format's byte order. */
extern void bk_bloom_format_copy(const BkBloomFormat *format, const BkBloomShape *shape, uint8 *to,
								 const uint8 *from);

#endif
