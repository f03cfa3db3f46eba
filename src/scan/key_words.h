/*
 * The key table reduces each value to a word. An integer and a short string are their own words.
 * The word of a uuid or a long string is a hash with BK_LONG_STRING set, so a match must be
 * confirmed.
 */
#ifndef BITKIT_SCAN_KEY_WORDS_H
#define BITKIT_SCAN_KEY_WORDS_H

#include "scan/catalog.h"
#include "scan/read/batch.h"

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

/* The word of a NULL is 0. Clears `are_exact` if any word is only a hash. */
extern const uint64 *bk_key_words(BkEquality equality, BkVector key, int count, bool *are_exact);

/* Confirms a match of two hashes. Only `value` may be toasted. */
extern bool bk_key_bytes_match(BkEquality equality, Datum stored, Datum value);

#endif
