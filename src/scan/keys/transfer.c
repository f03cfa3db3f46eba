/* Moving keys from one table to another, through a file or from a parallel worker. */
#include "prelude.h"

#include "libpq/pqformat.h"

#include "scan/keys/internal.h"

#define PREFETCH_KEYS 16

static uint64 *
append_words(StringInfo into, int count)
{
	int padding = (int) (MAXALIGN(into->len) - into->len);

	enlargeStringInfo(into, padding + count * (int) sizeof(uint64));
	memset(into->data + into->len, 0, padding);
	into->len += padding + count * (int) sizeof(uint64);
	return (uint64 *) (into->data + into->len) - count;
}

/* All the keys' first words, then their second ones, and so on; the NULLs; the long strings. */
void
bk_key_table_write(const BkKeyTable *table, const uint32 *numbers, int count, StringInfo into)
{
	bool has_nulls = table->null_bits != NULL;

	appendStringInfoCharMacro(into, (char) has_nulls);

	uint64 *words = append_words(into, (table->width + has_nulls) * count);

	for (int i = 0; i < count; i++)
	{
		const uint64 *key = bk_stored_words(table, numbers[i]);

		__builtin_prefetch(bk_stored_words(table, numbers[Min(i + PREFETCH_KEYS, count - 1)]));
		for (int w = 0; w < table->width; w++)
			words[w * count + i] = key[w];
		if (has_nulls)
			words[table->width * count + i] = table->null_bits[numbers[i]];
	}
	for (int w = 0; w < table->width && table->text_bytes > 0; w++)
		for (int i = 0; i < count; i++)
		{
			uint64 word = bk_stored_words(table, numbers[i])[w];
			Pointer string = DatumGetPointer(bk_long_string_of(word));

			if (word & table->string_bits[w])
				appendBinaryStringInfo(into, string, (int) INTALIGN(VARSIZE(string)));
		}
}

static uint64 *
copy_words(StringInfo from, int count)
{
	uint64 *words = palloc(count * sizeof(uint64));

	pq_copymsgbytes(from, (char *) words, count * (int) sizeof(uint64));
	return words;
}

void
bk_key_table_read(BkKeyTable *table, StringInfo from, int count, uint32 *numbers)
{
	uint64 **words = palloc(table->width * sizeof(uint64 *));
	BkKeyWords batch = {(const uint64 **) words, .count = count};
	bool has_nulls = pq_getmsgbyte(from) != 0;

	from->cursor = (int) MAXALIGN(from->cursor);
	for (int w = 0; w < table->width; w++)
		words[w] = copy_words(from, count);
	if (has_nulls)
		batch.null_bits = copy_words(from, count);
	for (int w = 0; w < table->width; w++)
		for (int i = 0; i < count && table->string_bits[w] != 0; i++)
			if (words[w][i] & BK_LONG_STRING)
			{
				const char *string =
					pq_getmsgbytes(from, (int) INTALIGN(VARSIZE(from->data + from->cursor)));

				words[w][i] = BK_LONG_STRING | PointerGetDatum(string);
				batch.has_long_strings = true;
			}
	bk_key_table_add_words(table, &batch, numbers);
}
