/*
 * Finds the regions one chunk key at a time, in one of two ways. While the regions are few beside
 * the members, each input in turn splits every region by set algebra. Otherwise each member
 * collects the bits of its inputs, and is then filed under them. So the cost never follows 2^n.
 */
#include "prelude.h"

#include "lib/binaryheap.h"

#include "audience/regions.h"
#include "common/keys.h"

/* Splitting a region by one input costs about as much as filing this many members. */
#define MEMBERS_PER_SPLIT 256
#define MAX_PIECES (BK_CHUNK_SPAN / MEMBERS_PER_SPLIT)

typedef struct RegionEntry
{
	BkSources sources;
	BkRegion *region;
	char status;
} RegionEntry;

#define SH_PREFIX regions
#define SH_ELEMENT_TYPE RegionEntry
#define SH_KEY_TYPE BkSources
#define SH_KEY sources
#define SH_HASH_KEY(table, key) ((uint32) XXH3_64bits(&(key), sizeof(BkSources)))
#define SH_EQUAL(table, a, b) (memcmp(&(a), &(b), sizeof(BkSources)) == 0)
#define SH_SCOPE static inline pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* One input's chunk for the key in hand. */
typedef struct InputChunk
{
	int input;
	const BkChunk *chunk;
} InputChunk;

/* One region's members for the key in hand. */
typedef struct Piece
{
	BkSources sources;
	BkChunk chunk;
} Piece;

typedef struct Venn
{
	MemoryContext memory;
	regions_hash *table;
	List *regions;
	uint16 *slots; /* for each low half, a position that is to be checked before it is trusted */
} Venn;

static BkRegion *
find_or_create_region(Venn *venn, BkSources sources)
{
	bool found;
	RegionEntry *entry = regions_insert(venn->table, sources, &found);

	if (!found)
	{
		MemoryContext caller = MemoryContextSwitchTo(venn->memory);

		entry->region = palloc(sizeof(BkRegion));
		entry->region->sources = sources;
		bk_accumulator_init(&entry->region->members, BK_OR);
		venn->regions = lappend(venn->regions, entry->region);
		MemoryContextSwitchTo(caller);
	}
	return entry->region;
}

static inline void
add_source(BkSources *sources, int input)
{
	sources->words[input / 64] |= UINT64CONST(1) << input % 64;
}

/* Splits each piece into what the input has and what it lacks. Returns their new number. */
static int
split_pieces(Piece *pieces, int count, InputChunk input)
{
	Piece rest = {.chunk = bk_chunk_copy(input.chunk)};
	int new_count = count;

	for (int i = 0; i < count && rest.chunk.count > 0; i++)
	{
		BkChunk shared = bk_chunk_combine(BK_AND, &pieces[i].chunk, &rest.chunk);

		if (shared.count == 0)
			continue;

		BkChunk lacking = bk_chunk_combine(BK_ANDNOT, &pieces[i].chunk, &shared);
		BkChunk remaining = bk_chunk_combine(BK_ANDNOT, &rest.chunk, &shared);

		if (lacking.count > 0)
			pieces[new_count++] = (Piece){pieces[i].sources, lacking};
		bk_chunk_free(&pieces[i].chunk);
		bk_chunk_free(&rest.chunk);
		pieces[i].chunk = shared;
		add_source(&pieces[i].sources, input.input);
		rest.chunk = remaining;
	}
	add_source(&rest.sources, input.input);
	if (rest.chunk.count > 0)
		pieces[new_count++] = rest;
	return new_count;
}

/* Gives up, and returns false, if there would be more than `limit` pieces to split. */
static bool
file_by_algebra(Venn *venn, const InputChunk *inputs, int count, int limit)
{
	Piece *pieces = palloc((2 * limit + 1) * sizeof(Piece));
	int piece_count = 0;

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (piece_count > limit)
			return false;
		piece_count = split_pieces(pieces, piece_count, inputs[i]);
	}
	for (int i = 0; i < piece_count; i++)
		bk_accumulator_add(&find_or_create_region(venn, pieces[i].sources)->members,
						   &(BkSet){.chunks = &pieces[i].chunk, .length = 1});
	return true;
}

static void
file_by_member(Venn *venn, const InputChunk *inputs, int count, Size total_members)
{
	Size room = Min(total_members, BK_CHUNK_SPAN);
	uint16 *lows = palloc(room * sizeof(uint16));
	uint16 *distinct = palloc(room * sizeof(uint16));
	BkSources *sources = palloc(room * sizeof(BkSources));
	uint32 distinct_count = 0;

	if (venn->slots == NULL)
		venn->slots = MemoryContextAllocZero(venn->memory, BK_CHUNK_SPAN * sizeof(uint16));
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		bk_chunk_to_array(inputs[i].chunk, lows);
		for (uint32 j = 0; j < inputs[i].chunk->count; j++)
		{
			uint16 *slot = &venn->slots[lows[j]];

			if (*slot >= distinct_count || distinct[*slot] != lows[j])
			{
				*slot = (uint16) distinct_count++;
				distinct[*slot] = lows[j];
				sources[*slot] = (BkSources){0};
			}
			add_source(&sources[*slot], inputs[i].input);
		}
	}
	for (uint32 i = 0; i < distinct_count; i++)
		bk_accumulator_add_member(&find_or_create_region(venn, sources[i])->members,
								  bk_chunk_member(inputs[0].chunk, distinct[i]));
}

static void
file_chunks(Venn *venn, const InputChunk *inputs, int count)
{
	Size total_members = 0;

	for (int i = 0; i < count; i++)
		total_members += inputs[i].chunk->count;

	int limit = (int) (total_members / count / MEMBERS_PER_SPLIT);

	Assert(limit <= MAX_PIECES);
	if (limit == 0 || !file_by_algebra(venn, inputs, count, limit))
		file_by_member(venn, inputs, count, total_members);
}

/* A binaryheap has its greatest element first, so the lower key counts as the greater. */
static int
compare_next_keys(Datum a, Datum b, void *argument)
{
	const BkChunk **next = argument;
	uint64 left = next[DatumGetInt32(a)]->key;
	uint64 right = next[DatumGetInt32(b)]->key;

	return (left < right) - (left > right);
}

/* Takes the chunks that have the lowest key of those left, and returns how many there are. */
static int
take_lowest_chunks(binaryheap *heap, const BkSet *inputs, const BkChunk **next, InputChunk *taken)
{
	int count = 0;

	while (!binaryheap_empty(heap))
	{
		int input = DatumGetInt32(binaryheap_first(heap));

		if (count > 0 && next[input]->key != taken[0].chunk->key)
			break;
		taken[count++] = (InputChunk){input, next[input]++};
		if (next[input] < inputs[input].chunks + inputs[input].length)
			binaryheap_replace_first(heap, Int32GetDatum(input));
		else
			binaryheap_remove_first(heap);
	}
	return count;
}

List *
bk_venn_regions(const BkSet *inputs, int count)
{
	Venn venn = {.memory = CurrentMemoryContext,
				 .table = regions_create(CurrentMemoryContext, 16, NULL)};
	const BkChunk *next[BK_MAX_VENN_INPUTS];
	InputChunk taken[BK_MAX_VENN_INPUTS];
	binaryheap *heap = binaryheap_allocate(count, compare_next_keys, (void *) next);
	MemoryContext scratch =
		AllocSetContextCreate(venn.memory, "bitkit venn", ALLOCSET_DEFAULT_SIZES);

	Assert(count <= BK_MAX_VENN_INPUTS);
	for (int i = 0; i < count; i++)
	{
		next[i] = inputs[i].chunks;
		if (inputs[i].length > 0)
			binaryheap_add(heap, Int32GetDatum(i));
	}
	MemoryContextSwitchTo(scratch);
	while (!binaryheap_empty(heap))
	{
		file_chunks(&venn, taken, take_lowest_chunks(heap, inputs, next, taken));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(venn.memory);
	MemoryContextDelete(scratch);
	regions_destroy(venn.table);
	return venn.regions;
}
