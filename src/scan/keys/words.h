/*
 * The key table keeps each value as one word, or as a head and a tail.
 *
 *   value                    head             tail
 *   passed by value          itself
 *   uuid                     first 8 bytes    last 8 bytes
 *   string of 0 to 7 bytes   its short word   0
 *   string of 8 to 15        first 8 bytes    length, and last 7 bytes
 *   longer string            its hash         BK_LONG_STRING, and its address
 *
 * Two values are equal if their words are, except that two long strings must be compared. The words
 * of a NULL are 0.
 */
#ifndef BITKIT_SCAN_KEYS_WORDS_H
#define BITKIT_SCAN_KEYS_WORDS_H

#include "scan/keys/equality.h"
#include "scan/keys/strings.h"
#include "scan/read/batch.h"

static inline int
bk_word_count(BkEquality equality)
{
	return equality == BK_EQUALITY_WORD ? 1 : 2;
}

static inline bool
bk_is_string(BkEquality equality)
{
	return equality == BK_EQUALITY_VARLENA || equality == BK_EQUALITY_PADDED;
}

static inline Datum
bk_long_string_of(uint64 tail)
{
	return (Datum) (tail & ~BK_LONG_STRING);
}

/* Every step can be undone, so different words have different hashes. */
static inline uint64
bk_mix_word(uint64 word)
{
	const uint64 multiplier = UINT64CONST(0x9E3779B97F4A7C15);

	word *= multiplier;
	word ^= word >> 32;
	word *= multiplier;
	return word ^ (word >> 32);
}

/* Sets words[0], and words[1] for a value of two words. Returns whether any is a long string. */
extern bool bk_words_of(BkEquality equality, BkVector values, int count, const uint64 **words);

/* The value of some words. A short string is made anew, and a uuid is the words themselves. */
extern Datum bk_value_of_words(BkEquality equality, const uint64 *words);

/* Only `value` may be toasted. */
extern bool bk_long_strings_match(BkEquality equality, Datum stored, Datum value);

#endif
