/*
 * Folding costs the same for each input however large the result has grown, and a small result
 * takes little memory.
 *
 * Single members wait in a buffer; a small group never gets further, and is sorted once. Beyond
 * that, a hash table finds the cell for each key.
 */
#include "prelude.h"

#include "common/hashfn.h"

#include "common/value.h"
#include "roaring/core/draft.h"
#include "roaring/core/accumulator.h"
#include "roaring/format/format.h"

#define FIRST_PENDING 4
#define MAX_PENDING 8192
#define PENDING_BESIDE_CELLS 512

/* A table cannot be interrupted while it grows, so further cells are spread over many tables. */
#define MAX_FIRST_CELLS (1 << 19)
#define SHARDS 64

/* Fewer scattered members than this always fit in a value, at 22 bytes each. */
#define FIRST_SIZE_CHECK (BK_MAX_VALUE_BYTES / 22 + 1)

#define BATCH 128

/* Neighbouring keys, as dense ids have, never collide: an odd multiplier permutes the low bits. */
static inline uint32
hash_key(uint64 key)
{
	return (uint32) key * 0x9E3779B1U + murmurhash32((uint32) (key >> 11) + (uint32) (key >> 43));
}

#define SH_PREFIX cells
#define SH_ELEMENT_TYPE BkDraft
#define SH_KEY_TYPE uint64
#define SH_KEY chunk.key
#define SH_HASH_KEY(table, key) hash_key(key)
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

typedef struct Shards
{
	cells_hash *tables[SHARDS];
	uint64 cell_count; /* of the whole fold */
	uint64 next_size_check;
} Shards;

#define ST_SORT sort_members
#define ST_ELEMENT_TYPE uint64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

#define ST_SORT sort_chunks
#define ST_ELEMENT_TYPE BkChunk
#define ST_COMPARE(a, b) (((a)->key > (b)->key) - ((a)->key < (b)->key))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

void
bk_accumulator_init(BkAccumulator *fold, BkSetOp op)
{
	*fold = (BkAccumulator){.op = op, .memory = CurrentMemoryContext};
}

static void
create_shards(BkAccumulator *fold)
{
	fold->shards = MemoryContextAlloc(fold->memory, sizeof(Shards));
	fold->shards->cell_count = fold->cells->members;
	fold->shards->next_size_check = FIRST_SIZE_CHECK;
	for (int i = 0; i < SHARDS; i++)
		fold->shards->tables[i] = cells_create(fold->memory, 2, NULL);
}

/* The table that has this key, or would take it. */
static cells_hash *
table_for(BkAccumulator *fold, uint64 key)
{
	if (likely(fold->shards == NULL) || cells_lookup(fold->cells, key) != NULL)
		return fold->cells;
	CHECK_FOR_INTERRUPTS();
	return fold->shards->tables[murmurhash32((uint32) (key ^ key >> 24)) % SHARDS];
}

static BkDraft *
find_or_make_cell(BkAccumulator *fold, uint64 key)
{
	bool found;

	if (fold->cells == NULL)
		fold->cells = cells_create(fold->memory, 2, NULL);
	else if (fold->shards == NULL && fold->cells->members == MAX_FIRST_CELLS)
		create_shards(fold);

	BkDraft *cell = cells_insert(table_for(fold, key), key, &found);

	if (!found)
	{
		cell->chunk = bk_array_chunk(key, NULL, 0);
		cell->settled = true;
		if (fold->shards != NULL)
			fold->shards->cell_count++;
	}
	return cell;
}

/* Scattered bits miss the processor's cache, so a batch is prefetched before any of it is set. */
static void
add_batch(BkAccumulator *fold, const uint64 *members, int count)
{
	uint64_t *words[BATCH];
	uint16 lows[BATCH];
	int deferred = 0;

	for (int i = 0; i < count; i++)
	{
		uint64 key = members[i] >> 16;
		uint16 low = (uint16) members[i];
		BkDraft *cell = fold->cells != NULL ? cells_lookup(fold->cells, key) : NULL;

		if (unlikely(cell == NULL))
			cell = find_or_make_cell(fold, key);
		if (cell->chunk.type != BITSET_CONTAINER_TYPE)
		{
			bk_draft_add_member(cell, low);
			continue;
		}
		cell->settled = false;
		words[deferred] = cell->chunk.body.bitset.words;
		__builtin_prefetch(&words[deferred][low / 64], 1);
		lows[deferred++] = low;
	}
	for (int i = 0; i < deferred; i++)
		bk_apply_member(BK_OR, words[i], lows[i]);
}

static void
flush_pending(BkAccumulator *fold)
{
	MemoryContext caller = MemoryContextSwitchTo(fold->memory);

	for (uint32 done = 0; done < fold->pending_count; done += BATCH)
		add_batch(fold, fold->pending + done, (int) Min(BATCH, fold->pending_count - done));
	fold->pending_count = 0;
	MemoryContextSwitchTo(caller);
}

/* Memory is several times the stored size, so a result is refused soon after it is too large. */
static void
check_size(BkAccumulator *fold)
{
	Shards *shards = fold->shards;

	if (likely(shards == NULL) || shards->cell_count < shards->next_size_check)
		return;

	BkSet view = bk_accumulator_view(fold);

	bk_check_size(bk_width_type_name(BK_WIDTH_64),
				  (double) bk_set_measure(&view, BK_WIDTH_64, BK_FORMS_SMALLEST),
				  "Scattered ids take 22 bytes each. Number them densely, or split the set.", NULL);
	pfree(view.chunks);
	shards->next_size_check = shards->cell_count + shards->cell_count / 4;
}

void
bk_accumulator_make_room(BkAccumulator *fold)
{
	uint32 room = Max(2 * fold->pending_room, FIRST_PENDING);

	if (room > (fold->cells != NULL ? PENDING_BESIDE_CELLS : MAX_PENDING))
	{
		flush_pending(fold);
		check_size(fold);
		room = PENDING_BESIDE_CELLS;
	}
	if (fold->pending == NULL)
		fold->pending = MemoryContextAlloc(fold->memory, room * sizeof(uint64));
	else if (room != fold->pending_room)
		fold->pending = repalloc(fold->pending, room * sizeof(uint64));
	fold->pending_room = room;
}

static void
intersect_with(BkAccumulator *fold, const BkSet *set)
{
	BkSet common = fold->common ? bk_set_combine(BK_AND, fold->common, set) : bk_set_copy(set);

	if (fold->common != NULL)
		bk_set_free(fold->common);
	else
		fold->common = palloc(sizeof(BkSet));
	*fold->common = common;
}

/* The words of the cell with this key, if it is a bitset. */
static const uint64_t *
words_of(BkAccumulator *fold, uint64 key)
{
	BkDraft *cell = cells_lookup(fold->cells, key);

	return cell && cell->chunk.type == BITSET_CONTAINER_TYPE ? cell->chunk.body.bitset.words : NULL;
}

void
bk_accumulator_add(BkAccumulator *fold, const BkSet *set)
{
	MemoryContext caller = MemoryContextSwitchTo(fold->memory);

	if (fold->op == BK_AND)
		intersect_with(fold, set);
	else
		for (int64 i = 0; i < set->length; i++)
		{
			BkDraft *cell = find_or_make_cell(fold, set->chunks[i].key);
			bool looks_ahead = cell->chunk.type == BITSET_CONTAINER_TYPE && i + 1 < set->length;

			CHECK_FOR_INTERRUPTS();
			bk_draft_add(cell, fold->op, &set->chunks[i],
						 looks_ahead ? words_of(fold, set->chunks[i + 1].key) : NULL);
		}
	MemoryContextSwitchTo(caller);
	check_size(fold);
}

/* A fold that has only pending members: its chunks share one array. */
static BkSet
view_pending(BkAccumulator *fold)
{
	uint64 *members = fold->pending;
	uint16 *lows = palloc(fold->pending_count * sizeof(uint16));
	uint32 kept = 0;
	BkSet view = {0};

	if (fold->pending_count > 0)
		sort_members(members, fold->pending_count);
	bk_set_reserve(&view, fold->pending_count);
	for (uint32 i = 0; i < fold->pending_count;)
	{
		uint64 key = members[i] >> 16;
		uint32 first = kept;

		for (; i < fold->pending_count && members[i] >> 16 == key; i++)
			if (kept == 0 || members[i] != members[kept - 1])
			{
				lows[kept] = (uint16) members[i];
				members[kept++] = members[i];
			}

		BkChunk chunk = bk_array_chunk(key, lows + first, (int) (kept - first));

		if (chunk.count > BK_ARRAY_MAX)
		{
			uint64_t *words = bk_alloc_words();

			bk_chunk_to_words(&chunk, words);
			chunk = bk_bitset_chunk(key, words, (int) chunk.count);
		}
		view.chunks[view.length++] = chunk;
	}
	fold->pending_count = kept;
	return view;
}

static void
view_cells(BkAccumulator *fold, cells_hash *table, BkSet *view)
{
	cells_iterator iterator;

	cells_start_iterate(table, &iterator);
	for (BkDraft *cell; (cell = cells_iterate(table, &iterator)) != NULL;)
	{
		bk_draft_finish(cell, fold->op, fold->memory);
		bk_set_append(view, cell->chunk);
	}
}

BkSet
bk_accumulator_view(BkAccumulator *fold)
{
	BkSet view = {0};

	if (fold->op == BK_AND)
		return fold->common != NULL ? *fold->common : view;
	if (fold->cells == NULL)
		return view_pending(fold);

	flush_pending(fold);
	bk_set_reserve(&view, fold->shards ? (int64) fold->shards->cell_count : fold->cells->members);
	view_cells(fold, fold->cells, &view);
	for (int i = 0; fold->shards != NULL && i < SHARDS; i++)
		view_cells(fold, fold->shards->tables[i], &view);
	sort_chunks(view.chunks, view.length);
	return view;
}

BkSet
bk_accumulator_overlap(BkAccumulator *fold, const BkSet *set)
{
	BkSet overlap = {0};

	for (int64 i = 0; fold->cells != NULL && i < set->length; i++)
	{
		uint64 key = set->chunks[i].key;
		BkDraft *cell = cells_lookup(table_for(fold, key), key);

		CHECK_FOR_INTERRUPTS();
		if (cell == NULL)
			continue;
		bk_draft_finish(cell, fold->op, fold->memory);
		if (cell->chunk.count > 0)
			bk_set_append(&overlap, bk_chunk_combine(BK_AND, &cell->chunk, &set->chunks[i]));
	}
	return overlap;
}
