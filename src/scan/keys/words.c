/* Turning values into words, and back. */
#include "prelude.h"

#include "common/keys.h"
#include "scan/keys/words.h"

#define LONGEST_INLINE_STRING 15

typedef struct Words
{
	uint64 head;
	uint64 tail;
} Words;

static pg_attribute_always_inline Words
words_of_bytes(BkBytes bytes, Datum value)
{
	if (bytes.length < sizeof(uint64))
		return (Words){bk_short_string(bytes), 0};
	if (bytes.length <= LONGEST_INLINE_STRING)
		return (Words){bk_load64(bytes.start),
					   bytes.length << 56 | bk_load64(bytes.start + bytes.length - 8) >> 8};
	return (Words){XXH3_64bits(bytes.start, bytes.length), BK_LONG_STRING | value};
}

/* The value is fetched again if it must be compared, so that a batch never holds many large ones.
 */
static pg_noinline Words
words_of_toasted(Datum value, bool is_padded)
{
	struct varlena *string = PG_DETOAST_DATUM_PACKED(value);
	Words words = words_of_bytes(bk_bytes_of(PointerGetDatum(string), is_padded), value);

	pfree(string);
	CHECK_FOR_INTERRUPTS();
	return words;
}

static pg_attribute_always_inline bool
words_of_strings(BkVector strings, int count, bool is_padded, uint64 *restrict heads,
				 uint64 *restrict tails)
{
	uint64 all_tails = 0;
	Datum previous = 0;
	Words words = {0};

	for (int i = 0; i < count; i++)
	{
		Datum value = strings.values[i];

		/* The rows of one time bucket share one value. */
		if (value == previous)
			;
		else if (value == 0)
			words = (Words){0};
		else if (unlikely(bk_is_toasted(value)))
			words = words_of_toasted(value, is_padded);
		else
			words = words_of_bytes(bk_bytes_of(value, is_padded), value);
		previous = value;
		heads[i] = words.head;
		tails[i] = words.tail;
		all_tails |= words.tail;
	}
	return (all_tails & BK_LONG_STRING) != 0;
}

bool
bk_words_of(BkEquality equality, BkVector values, int count, const uint64 **words)
{
	if (equality == BK_EQUALITY_WORD)
	{
		words[0] = (const uint64 *) values.values;
		return false;
	}

	uint64 *heads = palloc(count * sizeof(uint64)), *tails = palloc(count * sizeof(uint64));

	words[0] = heads;
	words[1] = tails;
	if (equality == BK_EQUALITY_VARLENA)
		return words_of_strings(values, count, false, heads, tails);
	if (equality == BK_EQUALITY_PADDED)
		return words_of_strings(values, count, true, heads, tails);
	for (int i = 0; i < count; i++)
	{
		static const uint64 zeros[2] = {0};
		const char *uuid =
			values.values[i] != 0 ? DatumGetPointer(values.values[i]) : (const char *) zeros;

		heads[i] = bk_load64(uuid);
		tails[i] = bk_load64(uuid + sizeof(uint64));
	}
	return false;
}

static Datum
inline_string(uint64 head, uint64 tail)
{
	uint64 length = (tail != 0 ? tail : head) >> 56;
	bytea *string = palloc(VARHDRSZ + Max(length, sizeof(uint16)));
	char *bytes = VARDATA(string);

	SET_VARSIZE(string, VARHDRSZ + length);
	if (tail != 0)
	{
		bk_store64(bytes + length - 8, tail << 8);
		bk_store64(bytes, head);
		return PointerGetDatum(string);
	}
	bk_store16(bytes, (uint16) head);
	if (length >= 2)
	{
		bk_store16(bytes + Min(2, length - 2), (uint16) (head >> 16));
		bk_store16(bytes + Min(4, length - 2), (uint16) (head >> 32));
		bytes[length - 1] = (char) (head >> 48);
	}
	return PointerGetDatum(string);
}

Datum
bk_value_of_words(BkEquality equality, const uint64 *words)
{
	if (equality == BK_EQUALITY_WORD)
		return (Datum) words[0];
	if (equality == BK_EQUALITY_UUID)
		return PointerGetDatum(words);
	return words[1] & BK_LONG_STRING ? bk_long_string_of(words[1])
									 : inline_string(words[0], words[1]);
}

bool
bk_long_strings_match(BkEquality equality, Datum stored, Datum value)
{
	bool is_padded = equality == BK_EQUALITY_PADDED;

	if (likely(!bk_is_toasted(value)))
		return bk_same_bytes(bk_bytes_of(stored, is_padded), bk_bytes_of(value, is_padded));

	struct varlena *string = PG_DETOAST_DATUM_PACKED(value);
	bool matches = bk_long_strings_match(equality, stored, PointerGetDatum(string));

	pfree(string);
	return matches;
}
