/* What the files of the key table share. */
#ifndef BITKIT_SCAN_KEYS_INTERNAL_H
#define BITKIT_SCAN_KEYS_INTERNAL_H

#include "scan/keys/table.h"
#include "scan/keys/words.h"

struct BkKeyTable
{
	MemoryContext memory;
	const BkEquality *columns;
	int column_count;
	int width;           /* the words of a key */
	uint64 *string_bits; /* for each word: BK_LONG_STRING if it is a string's tail, or else 0 */
	uint32 count;

	uint32 room; /* in these two */
	uint64 *keys;
	uint64 *null_bits; /* NULL until a key has a NULL */
	char *free_text;   /* where long strings are copied to */
	Size free_bytes;
	Size text_bytes;

	/* A slot is 0, or has a key's number in its low `slot_bits`, and above that some of its hash.
	 */
	int slot_bits;
	uint32 *slots; /* at most half are in use */

	char *key_memory; /* the allocations that those two lie in */
	char *slot_memory;

	/* For one integer column: the number, plus one, of every key in a range of values. */
	uint32 *index;
	uint64 index_start;
	uint64 index_size;
};

/* A batch's keys. */
typedef struct BkKeyWords
{
	const uint64 **words;
	const uint64 *null_bits; /* NULL if no key has a NULL */
	bool has_long_strings;
	int count;
} BkKeyWords;

static inline uint64 *
bk_stored_words(const BkKeyTable *table, uint32 number)
{
	return &table->keys[(Size) number * table->width];
}

extern void bk_key_table_add_words(BkKeyTable *table, const BkKeyWords *batch, uint32 *numbers);

#endif
