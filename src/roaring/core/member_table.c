/* Probing a set with a batch of numbers. */
#include "prelude.h"

#include "roaring/core/member_table.h"
#include "roaring/core/unsigned_ids.h"
#include "roaring/core/words.h"

/* About how many searches in a chunk take as long as turning it into a bitset. */
#define PROBES_TO_REPAY_BITSET 64

#define PREFETCHED 256

struct BkMemberTable
{
	const BkSet *set;
	BkWidth width;

	/*
	 * The words of each key in a span, and then once more for all keys outside it. NULL means that
	 * the set has to be searched. Keys here are those of signed numbers, so that the span of small
	 * negative and positive ids is short.
	 */
	const uint64_t **words;
	int64 first_key;
	uint64 span;
};

static const uint64_t no_members[BK_BITSET_WORDS];

static int64
signed_key(const BkChunk *chunk, BkWidth width)
{
	return bk_member_to_number(bk_chunk_member(chunk, 0), width) >> 16;
}

static void
measure_span(BkMemberTable *table)
{
	int64 first = PG_INT64_MAX;
	int64 last = PG_INT64_MIN;

	for (int64 i = 0; i < table->set->length; i++)
	{
		first = Min(first, signed_key(&table->set->chunks[i], table->width));
		last = Max(last, signed_key(&table->set->chunks[i], table->width));
	}
	table->first_key = first <= last ? first : 0;
	table->span = first <= last ? last - first + 1 : 0;
}

static void
enter_chunks(BkMemberTable *table, Size new_bitsets)
{
	for (uint64 slot = 0; slot <= table->span; slot++)
		table->words[slot] = no_members;
	if (bk_may_hold_unsigned_ids(table->set, table->width))
		table->words[table->span] = NULL;
	for (int64 i = 0; i < table->set->length; i++)
	{
		const BkChunk *chunk = &table->set->chunks[i];
		uint64_t *words = NULL;

		CHECK_FOR_INTERRUPTS();
		if (chunk->type == BK_BITSET_CONTAINER)
			words = chunk->body.bitset.words;
		else if (new_bitsets > 0)
		{
			words = palloc(BK_BITSET_BYTES);
			bk_chunk_to_words(chunk, words);
			new_bitsets--;
		}
		table->words[signed_key(chunk, table->width) - table->first_key] = words;
	}
}

BkMemberTable *
bk_member_table_create(const BkSet *set, BkWidth width, double probes, Size max_bytes)
{
	BkMemberTable *table = palloc(sizeof(BkMemberTable));

	*table = (BkMemberTable){.set = set, .width = width};
	measure_span(table);

	Size bytes = (table->span + 1) * sizeof(uint64_t *);

	if (bytes > max_bytes || (double) table->span > probes)
	{
		table->span = 0;
		table->words = palloc0(sizeof(uint64_t *));
		return table;
	}
	table->words = MemoryContextAllocHuge(CurrentMemoryContext, bytes);
	enter_chunks(table, probes >= PROBES_TO_REPAY_BITSET * (double) table->span
							? (max_bytes - bytes) / BK_BITSET_BYTES
							: 0);
	return table;
}

static pg_noinline bool
search(const BkMemberTable *table, int64 number)
{
	if (bk_fits_only_unsigned(number, table->width) && bk_set_contains(table->set, number))
		bk_refuse_unsigned_id(number);
	return bk_number_fits(number, table->width) &&
		   bk_set_contains(table->set, bk_number_to_member(number, table->width));
}

void
bk_member_table_probe(const BkMemberTable *table, const int64 *numbers, int count, uint64 *found)
{
	const uint64_t **all_words = table->words;
	int64 first_key = table->first_key;
	uint64 span = table->span;

	/* The scan pushes the bitsets out of the processor's cache, so a batch is prefetched first. */
	for (int done = 0; done < count; done += PREFETCHED)
	{
		const uint64_t *words[PREFETCHED];
		const int64 *batch = numbers + done;
		int length = Min(PREFETCHED, count - done);

		for (int i = 0; i < length; i++)
		{
			uint64 slot = (batch[i] >> 16) - first_key;

			words[i] = all_words[Min(slot, span)];
			if (likely(words[i] != NULL))
				__builtin_prefetch(words[i] + (uint16) batch[i] / 64);
		}
		for (int i = 0; i < length; i++)
			found[done + i] = likely(words[i] != NULL)
								  ? bk_words_contain(words[i], (uint16) batch[i])
								  : search(table, batch[i]);
	}
}
