/* Between ids and positions. */
#include "prelude.h"

#include "bsi/core/positions.h"

/* Searching a list for one id costs about as much as writing this many of its members as bits. */
#define SEARCH_COST 16

/* A result with no more runs than this is kept as runs, so that long ranges stay small. */
#define FEW_RUNS 256

static const void *
as_bits(const BkChunk *chunk, BkBitString *room)
{
	if (chunk->type == BK_BITSET_CONTAINER)
		return chunk->body.bitset.words;
	bk_chunk_to_words(chunk, room->words);
	return room;
}

BkBsiMask
bk_bsi_mask_all(uint32 positions, BkBitString *room)
{
	static const uint64 only_position[2 * BK_LINE_WORDS] = {1};

	if (positions == 1)
		return (BkBsiMask){only_position, 1};
	if (positions % BK_LINE_BITS == 0)
		return (BkBsiMask){&bk_all_bits, positions};
	memset(room, 0xFF, (Size) bk_lines(positions) * BK_LINE_BYTES);
	bk_clear_rest_of_line(room->words, positions);
	return (BkBsiMask){room, positions};
}

static void
mask_of_array(const BkChunk *ids, const BkChunk *wanted, uint64_t *mask)
{
	const uint16 *lows = ids->body.array.array;
	bool searches = wanted->type != BK_BITSET_CONTAINER &&
					ids->count * SEARCH_COST < wanted->count + BK_CHUNK_LINES;
	BkBitString room;
	const void *bits = searches ? NULL : as_bits(wanted, &room);

	for (uint32 first = 0; first < ids->count; first += 64)
	{
		uint64 word = 0;

		for (uint32 i = Min(first + 64, ids->count); i-- > first;)
			word = 2 * word + (searches ? bk_container_contains(BK_CONTAINER(wanted), lows[i])
										: bk_bit_at(bits, lows[i]));
		mask[first / 64] = word;
	}
	bk_clear_rest_of_line(mask, ids->count);
}

BkBsiMask
bk_bsi_mask_of(const BkChunk *ids, const BkChunk *wanted, BkBitString *room)
{
	if (ids->count == 1 &&
		!bk_container_contains(BK_CONTAINER(wanted), (uint16) bk_chunk_extreme(ids, false)))
		return (BkBsiMask){&bk_no_bits, 0};
	if (ids->count == 1 || wanted->count == BK_CHUNK_SPAN)
		return bk_bsi_mask_all(ids->count, room);
	if (ids->count == BK_CHUNK_SPAN)
		return (BkBsiMask){as_bits(wanted, room), wanted->count};
	if (ids->type == BK_ARRAY_CONTAINER)
		mask_of_array(ids, wanted, room->words);
	else
	{
		BkBitString ids_room, wanted_room;

		bk_kernels.extract(as_bits(wanted, &wanted_room), as_bits(ids, &ids_room), room,
						   BK_CHUNK_LINES);
	}
	return (BkBsiMask){room, bk_count_mask(room, bk_lines(ids->count))};
}

static BkChunk
array_ids_at(const BkChunk *ids, const char *mask, uint32 count)
{
	uint16 *lows = palloc(count * sizeof(uint16));
	uint16 *out = lows;

	for (uint32 first = 0; first < ids->count; first += 64)
		for (uint64 word = bk_load64(mask + first / 8); word != 0; word &= word - 1)
			*out++ = ids->body.array.array[first + __builtin_ctzll(word)];
	return bk_array_chunk(ids->key, lows, (int) count);
}

BkChunk
bk_bsi_ids_at(const BkChunk *ids, const void *mask)
{
	uint32 count = bk_count_mask(mask, bk_lines(ids->count));

	if (count == 0)
		return bk_array_chunk(ids->key, NULL, 0);
	if (count == ids->count)
		return bk_chunk_copy(ids);
	if (ids->type == BK_ARRAY_CONTAINER)
		return array_ids_at(ids, mask, count);

	BkBitString ids_room, spread;
	BkChunk found = bk_bitset_chunk(ids->key, &spread, (int) count);

	if (ids->count == BK_CHUNK_SPAN)
		memcpy(&spread, mask, BK_BITSET_BYTES);
	else
		bk_kernels.deposit(mask, as_bits(ids, &ids_room), &spread, BK_CHUNK_LINES);
	if (count <= FEW_RUNS)
	{
		uint16 *lows = palloc(count * sizeof(uint16));

		bk_chunk_to_array(&found, lows);
		return bk_array_chunk(ids->key, lows, (int) count);
	}

	uint32 runs = bk_kernels.count_runs(&spread, BK_CHUNK_LINES);

	if (runs > FEW_RUNS)
		return bk_chunk_copy(&found);

	BkChunkRun *list = palloc(runs * sizeof(BkChunkRun));

	return bk_run_chunk(ids->key, list, bk_chunk_to_runs(&found, list), (int) count);
}

int32
bk_bsi_position(const BkChunk *ids, uint16 low)
{
	if (ids->type != BK_BITSET_CONTAINER)
		return bk_container_position(BK_CONTAINER(ids), low);

	const uint64_t *words = ids->body.bitset.words;

	if (!bk_bit_at(words, low))
		return -1;

	/* Count from the nearer end: whole lines, and then the part of the id's own line before it. */
	int line = low / BK_LINE_BITS;
	const uint64_t *own = words + (Size) line * BK_LINE_WORDS;
	uint64_t before[BK_LINE_WORDS] = {0};
	uint32 position = line < BK_CHUNK_LINES / 2
						  ? bk_count_mask(words, line)
						  : ids->count - bk_count_mask(own, BK_CHUNK_LINES - line);

	memset(before, 0xFF, low % BK_LINE_BITS / 64 * sizeof(uint64));
	before[low % BK_LINE_BITS / 64] = (UINT64CONST(1) << low % 64) - 1;
	return (int32) (position + bk_kernels.count_common(own, before, 1));
}

void
bk_bsi_walk_begin(BkBsiWalk *walk, const BkBsi *bsi, const BkSet *audience)
{
	walk->bsi = bsi;
	walk->audience = audience;
	walk->next_chunk = 0;
	walk->next_block = 0;
}

/* Moves both sides to their next common key, and returns the audience's chunk for it. */
static const BkChunk *
meet(BkBsiWalk *walk)
{
	const BkBsi *bsi = walk->bsi;

	while (walk->next_block < bsi->blocks)
	{
		uint64 key = bk_bsi_entry(bsi, walk->next_block).key;

		CHECK_FOR_INTERRUPTS();
		walk->next_chunk = bk_set_seek(walk->audience, walk->next_chunk, key);
		if (walk->next_chunk == walk->audience->length)
			break;

		const BkChunk *chunk = &walk->audience->chunks[walk->next_chunk];

		if (chunk->key == key)
			return chunk;
		walk->next_block = bk_bsi_seek(bsi->data + bk_bsi_directory_offset(bsi),
									   walk->next_block + 1, bsi->blocks, chunk->key);
	}
	return NULL;
}

bool
bk_bsi_walk_next(BkBsiWalk *walk)
{
	do
	{
		const BkChunk *wanted = walk->audience != NULL ? meet(walk) : NULL;

		if (walk->audience != NULL ? wanted == NULL : walk->next_block == walk->bsi->blocks)
			return false;
		walk->index = walk->next_block++;
		walk->block = bk_bsi_block(walk->bsi, walk->index);
		walk->mask = wanted != NULL ? bk_bsi_mask_of(&walk->block.ids, wanted, &walk->room)
									: bk_bsi_mask_all(walk->block.ids.count, &walk->room);
	} while (walk->mask.count == 0);
	return true;
}
