/*
 * Quantiles and the top k. The value at a rank is found one bit at a time, from the sign down:
 * counting that bit among the ids that agree with the value so far tells which side it is on.
 */
#include "prelude.h"

#include <math.h>

#include "bsi/core/figures.h"
#include "bsi/core/positions.h"
#include "bsi/core/slices.h"

/* A block's part in the search. */
typedef struct Contender
{
	BkBsiBlock block;
	BkBsiSlice slice;
	uint32 index;
	uint32 ahead;   /* how many of its ids are known to rank before the value */
	uint32 ones;    /* how many of the tied ones have the bit in hand */
	BkBsiMask tied; /* those that agree with the value so far */
	void *own_bits; /* where `tied` is, once it has needed memory */
} Contender;

typedef struct Search
{
	Contender *contenders;
	uint32 length;
	Contender **tied; /* those that still have tied ids */
	uint32 tied_length;
	uint64 count; /* of ids */
	int depth;
} Search;

static void *
own_bits(Contender *contender)
{
	if (contender->own_bits == NULL)
		contender->own_bits = palloc((Size) bk_lines(contender->block.ids.count) * BK_LINE_BYTES);
	return contender->own_bits;
}

static Search
begin_search(const BkBsi *bsi, const BkSet *audience)
{
	Size most = audience != NULL ? Min(bsi->blocks, audience->length) : bsi->blocks;
	Search search = {MemoryContextAllocHuge(CurrentMemoryContext, most * sizeof(Contender)),
					 .tied =
						 MemoryContextAllocHuge(CurrentMemoryContext, most * sizeof(Contender *)),
					 .depth = 1};
	BkBsiWalk walk;

	Assert(bsi->depth <= BK_BSI_BIGINT_DEPTH);
	for (bk_bsi_walk_begin(&walk, bsi, audience); bk_bsi_walk_next(&walk);)
	{
		Contender *contender = &search.contenders[search.length++];

		*contender =
			(Contender){walk.block, bk_bsi_sign_slice(&walk.block), walk.index, .tied = walk.mask};
		if (walk.mask.bits == &walk.room)
			contender->tied.bits = memcpy(own_bits(contender), &walk.room,
										  (Size) bk_lines(walk.block.ids.count) * BK_LINE_BYTES);
		search.tied[search.tied_length++] = contender;
		search.count += walk.mask.count;
		search.depth = Max(search.depth, walk.block.depth);
	}
	return search;
}

static uint32
count_ones(Contender *contender, int bit)
{
	CHECK_FOR_INTERRUPTS();

	/* A block that is shallower than others stays on its sign until the search gets down to it. */
	if (contender->slice.bit > bit)
		bk_bsi_next_slice(&contender->block, &contender->slice);
	return bk_bsi_count_ones(&contender->block, &contender->slice, contender->tied);
}

/* Keeps the ids whose bit is as given. The others are either ahead or out of the running. */
static void
narrow(Contender *contender, bool is_set, bool others_are_ahead)
{
	uint32 kept = is_set ? contender->ones : contender->tied.count - contender->ones;
	BkBitString room;

	if (others_are_ahead)
		contender->ahead += contender->tied.count - kept;
	if (contender->tied.count > 1 && kept > 0 && kept < contender->tied.count)
	{
		CHECK_FOR_INTERRUPTS();
		bk_kernels.combine(is_set ? BK_AND : BK_ANDNOT, contender->tied.bits,
						   bk_bsi_slice_bits(&contender->block, &contender->slice, room.words),
						   own_bits(contender), bk_lines(contender->block.ids.count));
		contender->tied.bits = contender->own_bits;
	}
	contender->tied.count = kept;
}

/*
 * The value at `*rank`, counted from 1 at the greatest or the least. Leaves in `*rank` its place
 * among the ids that have that value.
 */
static int64
find_value(Search *search, uint64 *rank, bool greatest)
{
	uint64 tied = search->count;
	int64 value = 0;

	Assert(*rank >= 1 && *rank <= tied);
	for (int bit = search->depth - 1; bit >= 0; bit--)
	{
		bool is_sign = bit == search->depth - 1;
		bool ones_lead = greatest != is_sign;
		uint64 ones = 0;
		uint32 remaining = 0;

		for (uint32 i = 0; i < search->tied_length; i++)
			ones += search->tied[i]->ones = count_ones(search->tied[i], bit);

		uint64 leading = ones_lead ? ones : tied - ones;
		bool is_behind = *rank > leading;
		bool is_set = ones_lead != is_behind;

		for (uint32 i = 0; i < search->tied_length; i++)
		{
			Contender *contender = search->tied[i];

			narrow(contender, is_set, is_behind);
			search->tied[remaining] = contender;
			remaining += contender->tied.count > 0;
		}
		search->tied_length = remaining;
		*rank -= is_behind ? leading : 0;
		tied = is_behind ? tied - leading : leading;
		value = is_sign ? -(int64) is_set : 2 * value + is_set;
	}
	return value;
}

bool
bk_bsi_percentile(const BkBsi *bsi, const BkSet *audience, double fraction, int64 *value)
{
	Search search = begin_search(bsi, audience);

	if (search.count == 0)
		return false;

	/* In floating point, as percentile_disc does it. */
	uint64 rank = Max((uint64) ceil(fraction * (double) search.count), 1);

	*value = find_value(&search, &rank, false);
	return true;
}

/* Adds the first `count` positions of `from` to the mask. */
static void
add_first_positions(uint64_t *mask, const char *from, uint32 count)
{
	for (Size i = 0; count > 0; i++)
		for (uint64 word = bk_load64(from + i * sizeof(uint64)); word != 0 && count > 0; count--)
		{
			mask[i] |= word & -word;
			word &= word - 1;
		}
}

/* The ids of the walk's block that rank before the value, and so many of those that have it. */
static BkChunk
leading_ids(const BkBsiWalk *walk, const Contender *contender, int64 value, bool greatest,
			uint32 ties)
{
	bool takes_all_ties = ties == contender->tied.count;
	BkBsiSlices slices;
	BkBitString mask;

	if (contender->ahead + ties == walk->mask.count)
		return bk_bsi_ids_at(&walk->block.ids, walk->mask.bits);

	bk_bsi_unpack(&slices, BK_AREA_LEFT, &walk->block);
	bk_kernels.combine(greatest ? BK_AND : BK_ANDNOT, walk->mask.bits,
					   bk_bsi_at_least(&slices, value, greatest != takes_all_ties, &mask), &mask,
					   slices.lines);
	if (!takes_all_ties)
		add_first_positions(mask.words, contender->tied.bits, ties);
	return bk_bsi_ids_at(&walk->block.ids, &mask);
}

BkSet
bk_bsi_leaders(const BkBsi *bsi, const BkSet *audience, uint64 k, bool greatest)
{
	/* The masks are of no use to the result, whose memory context may last long. */
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit ranking", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Search search = begin_search(bsi, audience);
	uint64 ties = Min(k, search.count);
	bool is_empty = ties == 0;
	int64 value = is_empty ? 0 : find_value(&search, &ties, greatest);
	BkSet leaders = {0};
	BkBsiWalk walk;

	MemoryContextSwitchTo(caller);
	bk_bsi_walk_begin(&walk, bsi, audience);
	for (uint32 i = 0; i < search.length && !is_empty; i++)
	{
		const Contender *contender = &search.contenders[i];
		uint32 taken = (uint32) Min(ties, contender->tied.count);

		if (contender->ahead + taken == 0)
			continue;
		bk_bsi_walk_skip_to(&walk, contender->index);
		bk_bsi_walk_next(&walk);
		bk_set_append(&leaders, leading_ids(&walk, contender, value, greatest, taken));
		ties -= taken;
	}
	MemoryContextDelete(scratch);
	return leaders;
}
