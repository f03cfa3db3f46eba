/* Reducing the values of keys to words. */
#include "prelude.h"

#include "utils/datum.h"

#include "common/keys.h"
#include "scan/key_words.h"
#include "scan/read/strings.h"

static pg_noinline uint64
word_of_long_string(Datum value)
{
	struct varlena *string = PG_DETOAST_DATUM_PACKED(value);
	uint64 word = bk_short_string(PointerGetDatum(string));

	if (word == BK_LONG_STRING)
		word |= XXH3_64bits(VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));
	if (PointerGetDatum(string) != value)
		pfree(string);
	CHECK_FOR_INTERRUPTS();
	return word;
}

const uint64 *
bk_key_words(BkEquality equality, BkVector key, int count, bool *are_exact)
{
	if (equality == BK_EQUALITY_WORD)
		return (const uint64 *) key.values;

	uint64 *words = palloc(count * sizeof(uint64));
	uint64 all_bits = 0;

	for (int i = 0; i < count; i++)
	{
		Pointer bytes = DatumGetPointer(key.values[i]);

		if (bk_vector_is_null(key, i))
			words[i] = 0;
		else if (equality == BK_EQUALITY_UUID)
			words[i] = (bk_mix_word(bk_load64(bytes)) ^ bk_load64(bytes + sizeof(uint64))) |
					   BK_LONG_STRING;
		else if ((words[i] = bk_short_string(key.values[i])) == BK_LONG_STRING)
			words[i] = word_of_long_string(key.values[i]);
		all_bits |= words[i];
	}
	*are_exact &= !(all_bits & BK_LONG_STRING);
	return words;
}

bool
bk_key_bytes_match(BkEquality equality, Datum stored, Datum value)
{
	if (equality == BK_EQUALITY_UUID)
		return memcmp(DatumGetPointer(stored), DatumGetPointer(value), UUID_LEN) == 0;
	return unlikely(bk_is_toasted(value)) ? datum_image_eq(stored, value, false, -1)
										  : bk_same_bytes(stored, value);
}
