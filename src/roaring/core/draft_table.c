/*
 * A hash table finds the draft for each key, so an addition costs the same however large the result
 * has grown.
 */
#include "prelude.h"

#include "common/hashfn.h"
#include "port/pg_bitutils.h"

#include "common/value.h"
#include "roaring/core/draft.h"
#include "roaring/core/draft_table.h"
#include "roaring/core/layout.h"

/* A hash table cannot be interrupted while it grows, so further drafts go to many small ones. */
#define MAX_FIRST_DRAFTS (1 << 19)
#define SHARDS 64

/* Fewer scattered members than this always fit in a value, at 22 bytes each. */
#define FIRST_SIZE_CHECK (BK_MAX_VALUE_BYTES / 22 + 1)

/* As many bitsets as the largest value holds. */
#define MAX_SHORTCUTS 65536
#define NO_KEY PG_UINT64_MAX

#define BATCH 256

/* Neighbouring keys, as dense ids have, never collide: an odd multiplier permutes the low bits. */
static inline uint32
hash_key(uint64 key)
{
	return (uint32) key * 0x9E3779B1U + murmurhash32((uint32) (key >> 11) + (uint32) (key >> 43));
}

#define SH_PREFIX drafts
#define SH_ELEMENT_TYPE BkDraft
#define SH_KEY_TYPE uint64
#define SH_KEY chunk.key
#define SH_HASH_KEY(table, key) hash_key(key)
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

#define ST_SORT sort_chunks
#define ST_ELEMENT_TYPE BkChunk
#define ST_COMPARE(a, b) (((a)->key > (b)->key) - ((a)->key < (b)->key))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/*
 * The words of a draft that is an unfinished bitset, in the slot that the low bits of its key
 * choose. Most members of a large set get no further than this. Finishing a draft drops them all.
 */
typedef struct Shortcut
{
	uint64 key;
	uint64_t *words;
} Shortcut;

struct BkDraftTable
{
	drafts_hash *first;
	drafts_hash **shards; /* NULL until the first table is full */
	Shortcut *shortcuts;  /* NULL, or a power of two of them */
	uint64 shortcut_mask;
	uint64 draft_count;
	uint64 next_size_check;
	MemoryContext memory;
	BkSetOp op;
};

BkDraftTable *
bk_drafts_create(BkSetOp op, MemoryContext memory)
{
	BkDraftTable *table = MemoryContextAlloc(memory, sizeof(BkDraftTable));

	*table = (BkDraftTable){.first = drafts_create(memory, 2, NULL),
							.next_size_check = FIRST_SIZE_CHECK,
							.memory = memory,
							.op = op};
	return table;
}

static drafts_hash *
shard_for(BkDraftTable *table, uint64 key)
{
	return table->shards[murmurhash32((uint32) (key ^ key >> 24)) % SHARDS];
}

static inline BkDraft *
find_draft(BkDraftTable *table, uint64 key)
{
	BkDraft *draft = drafts_lookup(table->first, key);

	if (likely(draft != NULL) || table->shards == NULL)
		return draft;
	return drafts_lookup(shard_for(table, key), key);
}

static pg_noinline BkDraft *
make_draft(BkDraftTable *table, uint64 key)
{
	bool found;

	CHECK_FOR_INTERRUPTS();
	if (table->shards == NULL && table->draft_count == MAX_FIRST_DRAFTS)
	{
		table->shards = MemoryContextAlloc(table->memory, SHARDS * sizeof(drafts_hash *));
		for (int i = 0; i < SHARDS; i++)
			table->shards[i] = drafts_create(table->memory, 2, NULL);
	}

	BkDraft *draft =
		drafts_insert(table->shards != NULL ? shard_for(table, key) : table->first, key, &found);

	Assert(!found);
	draft->chunk = bk_empty_chunk(key);
	draft->finished = true;
	table->draft_count++;
	return draft;
}

static inline BkDraft *
find_or_make_draft(BkDraftTable *table, uint64 key)
{
	BkDraft *draft = find_draft(table, key);

	return likely(draft != NULL) ? draft : make_draft(table, key);
}

static void
drop_shortcuts(BkDraftTable *table)
{
	if (table->shortcuts != NULL)
		pfree(table->shortcuts);
	table->shortcuts = NULL;
	table->shortcut_mask = 0;
}

static void
add_shortcut(BkDraftTable *table, BkDraft *draft)
{
	uint64 wanted = Min(2 * table->draft_count, MAX_SHORTCUTS);

	if (table->shortcut_mask + 1 < wanted)
	{
		uint64 slots = pg_nextpower2_64(wanted);

		drop_shortcuts(table);
		table->shortcuts = MemoryContextAlloc(table->memory, slots * sizeof(Shortcut));
		table->shortcut_mask = slots - 1;
		for (uint64 i = 0; i < slots; i++)
			table->shortcuts[i].key = NO_KEY;
	}
	draft->finished = false;
	table->shortcuts[draft->chunk.key & table->shortcut_mask] =
		(Shortcut){draft->chunk.key, draft->chunk.body.bitset.words};
}

/* Sets the members that have a shortcut. Returns how many others it has put in `left`. */
static Size
take_shortcuts(const BkDraftTable *table, const uint64 *members, Size count, uint64 *left)
{
	const Shortcut *shortcuts = table->shortcuts;
	uint64 mask = table->shortcut_mask;
	uint64_t *words[BATCH];
	uint16 lows[BATCH];
	Size left_count = 0;

	/* Scattered bits miss the processor's cache, so all are prefetched before any is set. */
	for (Size i = 0; i < count; i++)
	{
		uint64 member = members[i];
		const Shortcut *shortcut = &shortcuts[member >> 16 & mask];

		if (likely(shortcut->key == member >> 16))
		{
			__builtin_prefetch(shortcut->words + (uint16) member / 64, 1);
			words[i - left_count] = shortcut->words;
			lows[i - left_count] = (uint16) member;
		}
		else
			left[left_count++] = member;
	}
	for (Size i = 0; i < count - left_count; i++)
		bk_apply_member(BK_OR, words[i], lows[i]);
	return left_count;
}

static void
add_batch(BkDraftTable *table, const uint64 *members, Size count)
{
	uint64 left[BATCH];

	if (table->shortcuts != NULL)
	{
		count = take_shortcuts(table, members, count, left);
		members = left;
	}
	for (Size i = 0; i < count; i++)
	{
		BkDraft *draft = find_or_make_draft(table, members[i] >> 16);

		bk_draft_add_member(draft, (uint16) members[i]);
		if (draft->chunk.type == BK_BITSET_CONTAINER)
			add_shortcut(table, draft);
	}
}

/* Memory is several times the stored size, so a result is refused soon after it is too large. */
static void
check_size(BkDraftTable *table)
{
	if (likely(table->draft_count < table->next_size_check))
		return;

	BkSet view = bk_drafts_view(table);

	bk_check_size(bk_width_type_name(BK_WIDTH_64),
				  (double) bk_set_measure(&view, BK_WIDTH_64, BK_FORMS_SMALLEST),
				  "Scattered ids take 22 bytes each. Number them densely, or split the set.", NULL);
	pfree(view.chunks);
	table->next_size_check = table->draft_count + table->draft_count / 4;
}

void
bk_drafts_add_members(BkDraftTable *table, const uint64 *members, Size count)
{
	MemoryContext caller = MemoryContextSwitchTo(table->memory);

	Assert(table->op == BK_OR);
	for (Size done = 0; done < count; done += BATCH)
	{
		CHECK_FOR_INTERRUPTS();
		add_batch(table, members + done, Min(BATCH, count - done));
		check_size(table);
	}
	MemoryContextSwitchTo(caller);
}

/* The words of the draft with this key, if it is a bitset. */
static const uint64_t *
words_of(BkDraftTable *table, uint64 key)
{
	BkDraft *draft = drafts_lookup(table->first, key);

	return draft != NULL && draft->chunk.type == BK_BITSET_CONTAINER
			   ? draft->chunk.body.bitset.words
			   : NULL;
}

void
bk_drafts_add_set(BkDraftTable *table, const BkSet *set)
{
	MemoryContext caller = MemoryContextSwitchTo(table->memory);

	for (int64 i = 0; i < set->length; i++)
	{
		BkDraft *draft = find_or_make_draft(table, set->chunks[i].key);
		bool looks_ahead = draft->chunk.type == BK_BITSET_CONTAINER && i + 1 < set->length;

		CHECK_FOR_INTERRUPTS();
		bk_draft_add(draft, table->op, &set->chunks[i],
					 looks_ahead ? words_of(table, set->chunks[i + 1].key) : NULL);
	}
	check_size(table);
	MemoryContextSwitchTo(caller);
}

static void
append_finished(BkDraftTable *table, drafts_hash *drafts, BkSet *view)
{
	drafts_iterator iterator;

	drafts_start_iterate(drafts, &iterator);
	for (BkDraft *draft; (draft = drafts_iterate(drafts, &iterator)) != NULL;)
	{
		bk_draft_finish(draft, table->op, table->memory);
		bk_set_append(view, draft->chunk);
	}
}

BkSet
bk_drafts_view(BkDraftTable *table)
{
	BkSet view = {0};

	drop_shortcuts(table);
	bk_set_reserve(&view, (int64) table->draft_count);
	append_finished(table, table->first, &view);
	for (int i = 0; table->shards != NULL && i < SHARDS; i++)
		append_finished(table, table->shards[i], &view);
	sort_chunks(view.chunks, view.length);
	return view;
}

const BkChunk *
bk_drafts_chunk(BkDraftTable *table, uint64 key)
{
	BkDraft *draft = find_draft(table, key);

	if (draft == NULL)
		return NULL;
	drop_shortcuts(table);
	bk_draft_finish(draft, table->op, table->memory);
	return draft->chunk.count > 0 ? &draft->chunk : NULL;
}
