/*
 * Folding costs the same for each input however large the result has grown, and a small result
 * takes little memory.
 *
 * Single members wait in a buffer; a small group never gets further, and is sorted once. Beyond
 * that, a hash table finds the cell for each key. An array cell is a bag that is only appended to,
 * and a bitset cell is not counted, until someone looks: then the cell is "settled".
 */
#include "bitkit.h"

#include "common/hashfn.h"
#include "port/pg_bitutils.h"

#include "common/value.h"
#include "roaring/fold.h"
#include "roaring/format.h"

#define FIRST_PENDING 4
#define MAX_PENDING 8192
#define PENDING_BESIDE_CELLS 512

/* A bag that would pass this many entries becomes a bitset. */
#define MAX_BAG 1024

/* A longer bag is sorted by way of a bitset. */
#define MAX_SORTED_BAG 64

/* A table cannot be interrupted while it grows, so further cells are spread over many tables. */
#define MAX_FIRST_CELLS (1 << 19)
#define SHARDS 64

/* Fewer scattered members than this always fit in a value, at 22 bytes each. */
#define FIRST_SIZE_CHECK (BK_MAX_VALUE_BYTES / 22 + 1)

#define LIST_LANES 8
#define BATCH 128

typedef struct Cell
{
	BkChunk chunk;
	char status;
	bool settled;
} Cell;

/* Neighbouring keys, as dense ids have, never collide: an odd multiplier permutes the low bits. */
static inline uint32
hash_key(uint64 key)
{
	return (uint32) key * 0x9E3779B1U + murmurhash32((uint32) (key >> 11) + (uint32) (key >> 43));
}

#define SH_PREFIX cells
#define SH_ELEMENT_TYPE Cell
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

#define ST_SORT sort_lows
#define ST_ELEMENT_TYPE uint16
#define ST_COMPARE(a, b) (*(a) - *(b))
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
bk_fold_init(BkFold *fold, BkSetOp op)
{
	*fold = (BkFold){.op = op, .memory = CurrentMemoryContext};
}

static pg_attribute_always_inline void
apply_member(BkSetOp op, uint64_t *words, uint32 low)
{
	uint64_t bit = UINT64CONST(1) << (low % 64);

	words[low / 64] = op == BK_OR ? words[low / 64] | bit : words[low / 64] ^ bit;
}

/*
 * Neighbours in a sorted list often share a word, and each would wait for the other's store. So,
 * unlike bitset_set_list(), this works on distant parts of the list by turns.
 */
static pg_attribute_always_inline void
apply_list(BkSetOp op, uint64_t *words, const array_container_t *list)
{
	const uint16 *lows = list->array;
	Size count = list->cardinality;
	Size stride = count / LIST_LANES;

	for (Size i = 0; i < stride; i++)
	{
		uint32 batch[LIST_LANES];

#pragma GCC unroll 8
		for (Size lane = 0; lane < LIST_LANES; lane++)
			batch[lane] = lows[i + lane * stride];
#pragma GCC unroll 8
		for (Size lane = 0; lane < LIST_LANES; lane++)
			apply_member(op, words, batch[lane]);
	}
	for (Size i = stride * LIST_LANES; i < count; i++)
		apply_member(op, words, lows[i]);
}

static void
apply_to_words(BkSetOp op, bitset_container_t *target, const BkChunk *chunk)
{
	if (chunk->type == ARRAY_CONTAINER_TYPE && op == BK_OR)
		apply_list(BK_OR, target->words, &chunk->body.array);
	else if (chunk->type == ARRAY_CONTAINER_TYPE)
		apply_list(BK_XOR, target->words, &chunk->body.array);
	else if (chunk->type == BITSET_CONTAINER_TYPE)
		(op == BK_OR ? bitset_container_or_nocard
					 : bitset_container_xor_nocard)(target, &chunk->body.bitset, target);
	else
		for (int i = 0; i < chunk->body.run.n_runs; i++)
		{
			rle16_t run = chunk->body.run.runs[i];

			(op == BK_OR ? bitset_set_range : bitset_flip_range)(target->words, run.value,
																 run.value + run.length + 1);
		}
}

/* Sorts a bag in place. Under XOR, repeats cancel in pairs. */
static void
settle_bag(BkSetOp op, BkChunk *chunk)
{
	array_container_t *bag = &chunk->body.array;
	int kept = 0;

	if (bag->cardinality > MAX_SORTED_BAG)
	{
		uint64_t words[BK_BITSET_WORDS] = {0};

		apply_to_words(op, &(bitset_container_t){0, words}, chunk);
		kept = (int) bitset_extract_setbits_uint16(words, BK_BITSET_WORDS, bag->array, 0);
	}
	else
	{
		sort_lows(bag->array, bag->cardinality);
		for (int i = 0; i < bag->cardinality; i++)
			if (kept == 0 || bag->array[kept - 1] != bag->array[i])
				bag->array[kept++] = bag->array[i];
			else if (op == BK_XOR)
				kept--;
	}
	chunk->count = bag->cardinality = kept;
}

static void
settle(BkFold *fold, Cell *cell)
{
	if (cell->settled)
		return;

	MemoryContext caller = MemoryContextSwitchTo(fold->memory);

	if (cell->chunk.type == ARRAY_CONTAINER_TYPE)
		settle_bag(fold->op, &cell->chunk);
	else
		bk_chunk_settle_bitset(&cell->chunk);
	MemoryContextSwitchTo(caller);
	cell->settled = true;
}

static void
replace_chunk(Cell *cell, BkChunk chunk)
{
	bk_chunk_free(&cell->chunk);
	cell->chunk = chunk;
	cell->settled = true;
}

static void
append_to_bag(array_container_t *bag, const array_container_t *more)
{
	if (bag->cardinality + more->cardinality > bag->capacity)
	{
		bag->capacity = (int) pg_nextpower2_32(Max(bag->cardinality + more->cardinality, 4));
		bag->array = repalloc(bag->array, bag->capacity * sizeof(uint16));
	}
	memcpy(bag->array + bag->cardinality, more->array, more->cardinality * sizeof(uint16));
	bag->cardinality += more->cardinality;
}

static void
add_to_cell(BkFold *fold, Cell *cell, const BkChunk *chunk)
{
	BkChunk *own = &cell->chunk;

	/* Runs stay runs: as bitsets, a long range would take 500 times the memory. */
	if (own->type == ARRAY_CONTAINER_TYPE && chunk->type == RUN_CONTAINER_TYPE)
		settle(fold, cell);

	if (cell->settled && own->count == 0)
		replace_chunk(cell, bk_chunk_copy(chunk));
	else if (own->type == BITSET_CONTAINER_TYPE)
	{
		apply_to_words(fold->op, &own->body.bitset, chunk);
		cell->settled = false;
	}
	else if (own->type == RUN_CONTAINER_TYPE || chunk->type == RUN_CONTAINER_TYPE)
		replace_chunk(cell, bk_chunk_combine(fold->op, own, chunk));
	else if (chunk->type == ARRAY_CONTAINER_TYPE &&
			 own->body.array.cardinality + chunk->count <= MAX_BAG)
	{
		append_to_bag(&own->body.array, &chunk->body.array);
		cell->settled = false;
	}
	else
	{
		BkChunk bitset = bk_bitset_chunk(own->key, memset(bk_alloc_words(), 0, BK_BITSET_BYTES), 0);

		apply_to_words(fold->op, &bitset.body.bitset, own);
		apply_to_words(fold->op, &bitset.body.bitset, chunk);
		/* A bag that was full of repeats goes back to being a short one. */
		bk_chunk_settle_bitset(&bitset);
		replace_chunk(cell, bitset);
	}
}

static void
create_shards(BkFold *fold)
{
	fold->shards = MemoryContextAlloc(fold->memory, sizeof(Shards));
	fold->shards->cell_count = fold->cells->members;
	fold->shards->next_size_check = FIRST_SIZE_CHECK;
	for (int i = 0; i < SHARDS; i++)
		fold->shards->tables[i] = cells_create(fold->memory, 2, NULL);
}

/* The table that has this key, or would take it. */
static cells_hash *
table_for(BkFold *fold, uint64 key)
{
	if (likely(fold->shards == NULL) || cells_lookup(fold->cells, key) != NULL)
		return fold->cells;
	CHECK_FOR_INTERRUPTS();
	return fold->shards->tables[murmurhash32((uint32) (key ^ key >> 24)) % SHARDS];
}

static Cell *
find_or_make_cell(BkFold *fold, uint64 key)
{
	bool found;

	if (fold->cells == NULL)
		fold->cells = cells_create(fold->memory, 2, NULL);
	else if (fold->shards == NULL && fold->cells->members == MAX_FIRST_CELLS)
		create_shards(fold);

	Cell *cell = cells_insert(table_for(fold, key), key, &found);

	if (!found)
	{
		cell->chunk = bk_array_chunk(key, NULL, 0);
		cell->settled = true;
		if (fold->shards != NULL)
			fold->shards->cell_count++;
	}
	return cell;
}

static inline void
add_to_sparse_cell(BkFold *fold, Cell *cell, uint16 low)
{
	array_container_t *bag = &cell->chunk.body.array;

	if (cell->chunk.type == ARRAY_CONTAINER_TYPE && bag->cardinality < Min(bag->capacity, MAX_BAG))
	{
		bag->array[bag->cardinality++] = low;
		cell->settled = false;
		return;
	}

	BkChunk single = bk_array_chunk(cell->chunk.key, &low, 1);

	add_to_cell(fold, cell, &single);
}

/* Scattered bits miss the processor's cache, so a batch is prefetched before any of it is set. */
static void
add_batch(BkFold *fold, const uint64 *members, int count)
{
	uint64_t *words[BATCH];
	uint16 lows[BATCH];
	int deferred = 0;

	for (int i = 0; i < count; i++)
	{
		uint64 key = members[i] >> 16;
		uint16 low = (uint16) members[i];
		Cell *cell = fold->cells != NULL ? cells_lookup(fold->cells, key) : NULL;

		if (unlikely(cell == NULL))
			cell = find_or_make_cell(fold, key);
		if (cell->chunk.type != BITSET_CONTAINER_TYPE)
		{
			add_to_sparse_cell(fold, cell, low);
			continue;
		}
		cell->settled = false;
		words[deferred] = cell->chunk.body.bitset.words;
		__builtin_prefetch(&words[deferred][low / 64], 1);
		lows[deferred++] = low;
	}
	for (int i = 0; i < deferred; i++)
		apply_member(BK_OR, words[i], lows[i]);
}

static void
flush_pending(BkFold *fold)
{
	MemoryContext caller = MemoryContextSwitchTo(fold->memory);

	for (uint32 done = 0; done < fold->pending_count; done += BATCH)
		add_batch(fold, fold->pending + done, (int) Min(BATCH, fold->pending_count - done));
	fold->pending_count = 0;
	MemoryContextSwitchTo(caller);
}

/* Memory is several times the stored size, so a result is refused soon after it passes the limit.
 */
static void
check_size(BkFold *fold)
{
	Shards *shards = fold->shards;

	if (likely(shards == NULL) || shards->cell_count < shards->next_size_check)
		return;

	BkSet view = bk_fold_view(fold);

	bk_check_size(bk_width_type_name(BK_WIDTH_64),
				  (double) bk_set_measure(&view, BK_WIDTH_64, BK_FORMS_SMALLEST),
				  "Scattered ids take 22 bytes each. Number them densely, or split the set.", NULL);
	pfree(view.chunks);
	shards->next_size_check = shards->cell_count + shards->cell_count / 4;
}

void
bk_fold_make_room(BkFold *fold)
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
intersect_with(BkFold *fold, const BkSet *set)
{
	BkSet common = fold->common ? bk_set_combine(BK_AND, fold->common, set) : bk_set_copy(set);

	if (fold->common != NULL)
		bk_set_free(fold->common);
	else
		fold->common = palloc(sizeof(BkSet));
	*fold->common = common;
}

void
bk_fold_add(BkFold *fold, const BkSet *set)
{
	MemoryContext caller = MemoryContextSwitchTo(fold->memory);

	if (fold->op == BK_AND)
		intersect_with(fold, set);
	else
		for (int64 i = 0; i < set->length; i++)
		{
			CHECK_FOR_INTERRUPTS();
			add_to_cell(fold, find_or_make_cell(fold, set->chunks[i].key), &set->chunks[i]);
		}
	MemoryContextSwitchTo(caller);
	check_size(fold);
}

/* A fold that has only pending members: its chunks share one array. */
static BkSet
view_pending(BkFold *fold)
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
view_cells(BkFold *fold, cells_hash *table, BkSet *view)
{
	cells_iterator iterator;

	cells_start_iterate(table, &iterator);
	for (Cell *cell; (cell = cells_iterate(table, &iterator)) != NULL;)
	{
		settle(fold, cell);
		bk_set_append(view, cell->chunk);
	}
}

BkSet
bk_fold_view(BkFold *fold)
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
bk_fold_overlap(BkFold *fold, const BkSet *set)
{
	BkSet overlap = {0};

	for (int64 i = 0; fold->cells != NULL && i < set->length; i++)
	{
		uint64 key = set->chunks[i].key;
		Cell *cell = cells_lookup(table_for(fold, key), key);

		CHECK_FOR_INTERRUPTS();
		if (cell == NULL)
			continue;
		settle(fold, cell);
		if (cell->chunk.count > 0)
			bk_set_append(&overlap, bk_chunk_combine(BK_AND, &cell->chunk, &set->chunks[i]));
	}
	return overlap;
}
