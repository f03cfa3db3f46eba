/*
 * Making an index from others: arithmetic on whole slices (Rinfret, O'Neil and O'Neil, "Bit-sliced
 * index arithmetic", 2001), and restriction to a set of ids.
 */
#include "prelude.h"

#include "bsi/core/positions.h"
#include "bsi/core/writer.h"

/* One side of an operation, with its slices spread over the ids of both sides. */
typedef struct Operand
{
	BkBitString room;
	BkBsiSlices slices; /* 0 where it has no value */
	const void *present;
} Operand;

static void
align_operand(Operand *operand, BkBsiArea area, const BkBsiBlock *block, const BkChunk *all_ids)
{
	BkBsiSlices *slices = &operand->slices;

	if (block->ids.count == all_ids->count)
	{
		operand->present = &bk_all_bits;
		bk_bsi_unpack(slices, area, block);
		return;
	}

	BkBsiSlice slice = bk_bsi_sign_slice(block);
	BkBitString packed;

	operand->present = bk_bsi_mask_of(all_ids, &block->ids, &operand->room).bits;

	const void *constants[] = {&bk_no_bits, operand->present};

	bk_bsi_slices_begin(slices, area, all_ids->count, block->depth);
	do
	{
		uint64_t *room = bk_bsi_slice_room(slices, slice.bit);

		if (bk_bsi_is_constant(slice.form))
		{
			slices->bits[slice.bit] = constants[slice.form];
			continue;
		}
		bk_kernels.deposit(bk_bsi_slice_bits(block, &slice, packed.words), operand->present, room,
						   slices->lines);
		slices->bits[slice.bit] = room;
	} while (bk_bsi_next_slice(block, &slice));
}

/* One bit deeper than either term, so it cannot overflow. a - b is a + ~b + 1. */
static void
add_slices(BkBsiSlices *sum, const BkBsiSlices *a, const BkBsiSlices *b, bool subtract)
{
	BkBitString carry;

	bk_bsi_slices_begin(sum, BK_AREA_RESULT, a->positions, Max(a->depth, b->depth) + 1);
	memset(&carry, subtract ? 0xFF : 0, (Size) sum->lines * BK_LINE_BYTES);
	for (int bit = 0; bit < sum->depth; bit++)
	{
		uint64_t *room = bk_bsi_slice_room(sum, bit);

		bk_kernels.add(bk_bsi_slice(a, bit), bk_bsi_slice(b, bit), subtract, &carry, room,
					   sum->lines);
		sum->bits[bit] = room;
	}
}

/* Takes b's value where `takes_b` is set, and a's elsewhere. */
static void
choose_slices(BkBsiSlices *result, const BkBsiSlices *a, const BkBsiSlices *b, const void *takes_b)
{
	bk_bsi_slices_begin(result, BK_AREA_RESULT, a->positions, Max(a->depth, b->depth));
	for (int bit = 0; bit < result->depth; bit++)
	{
		uint64_t *room = bk_bsi_slice_room(result, bit);

		bk_kernels.combine(BK_XOR, bk_bsi_slice(a, bit), bk_bsi_slice(b, bit), room, result->lines);
		bk_kernels.combine(BK_AND, room, takes_b, room, result->lines);
		bk_kernels.combine(BK_XOR, room, bk_bsi_slice(a, bit), room, result->lines);
		result->bits[bit] = room;
	}
}

static void
choose_extremes(BkBsiSlices *result, const Operand *a, const Operand *b, bool greatest)
{
	BkBitString takes_b;

	/* b wins where this difference is negative and b is present, and wherever a is absent. */
	add_slices(result, greatest ? &a->slices : &b->slices, greatest ? &b->slices : &a->slices,
			   true);
	bk_kernels.combine(BK_ANDNOT, a->present, result->bits[result->depth - 1], &takes_b,
					   result->lines);
	bk_kernels.combine(BK_ANDNOT, b->present, &takes_b, &takes_b, result->lines);
	choose_slices(result, &a->slices, &b->slices, &takes_b);
}

static void
write_combined(BkBsiWriter *writer, BkBsiOp op, const BkBsiBlock *left, const BkBsiBlock *right)
{
	BkChunk ids = bk_chunk_combine(BK_OR, &left->ids, &right->ids);
	Operand a, b;
	BkBsiSlices result;

	align_operand(&a, BK_AREA_LEFT, left, &ids);
	align_operand(&b, BK_AREA_RIGHT, right, &ids);
	if (op == BK_BSI_PLUS || op == BK_BSI_MINUS)
		add_slices(&result, &a.slices, &b.slices, op == BK_BSI_MINUS);
	else if (op == BK_BSI_REPLACE)
		choose_slices(&result, &a.slices, &b.slices, b.present);
	else
		choose_extremes(&result, &a, &b, op == BK_BSI_GREATEST);
	bk_bsi_write_block(writer, &ids, &result);
	bk_chunk_free(&ids);
}

static void
write_negated(BkBsiWriter *writer, const BkBsi *bsi, uint32 index)
{
	BkBsiBlock block = bk_bsi_block(bsi, index);
	BkBsiSlices zero, values, result;

	bk_bsi_slices_begin(&zero, BK_AREA_LEFT, block.ids.count, 1);
	zero.bits[0] = &bk_no_bits;
	bk_bsi_unpack(&values, BK_AREA_RIGHT, &block);
	add_slices(&result, &zero, &values, true);
	bk_bsi_write_block(writer, &block.ids, &result);
}

/* No key is as great as the one past the end. */
static inline uint64
key_at(const BkBsi *bsi, uint32 index)
{
	return index < bsi->blocks ? bk_bsi_entry(bsi, index).key : PG_UINT64_MAX;
}

BkBsi
bk_bsi_combine(BkBsiOp op, const BkBsi *a, const BkBsi *b)
{
	BkBsiWriter writer;

	Assert(a->width == b->width);
	bk_bsi_writer_begin(&writer, a->width, Max(a->size, b->size));
	for (uint32 i = 0, j = 0; i < a->blocks || j < b->blocks;)
	{
		uint64 a_key = key_at(a, i);
		uint64 b_key = key_at(b, j);

		if (a_key < b_key)
			bk_bsi_copy_block(&writer, a, i++, a_key);
		else if (a_key > b_key && op == BK_BSI_MINUS)
			write_negated(&writer, b, j++);
		else if (a_key > b_key)
			bk_bsi_copy_block(&writer, b, j++, b_key);
		else
		{
			BkBsiBlock left = bk_bsi_block(a, i++);
			BkBsiBlock right = bk_bsi_block(b, j++);

			write_combined(&writer, op, &left, &right);
		}
	}
	return bk_bsi_writer_end(&writer);
}

BkBsi
bk_bsi_negate(const BkBsi *bsi)
{
	BkBsiWriter writer;

	bk_bsi_writer_begin(&writer, bsi->width, bsi->size);
	for (uint32 i = 0; i < bsi->blocks; i++)
		write_negated(&writer, bsi, i);
	return bk_bsi_writer_end(&writer);
}

/* Writes the part of a block that is at the mask's positions. */
static void
write_masked(BkBsiWriter *writer, const BkBsiBlock *block, BkBsiMask mask)
{
	BkChunk ids = bk_bsi_ids_at(&block->ids, mask.bits);
	BkBsiSlices all, kept;

	bk_bsi_unpack(&all, BK_AREA_LEFT, block);
	bk_bsi_slices_begin(&kept, BK_AREA_RESULT, mask.count, all.depth);
	for (int bit = 0; bit < all.depth; bit++)
	{
		uint64_t *room = bk_bsi_slice_room(&kept, bit);

		kept.bits[bit] = all.bits[bit];
		if (all.bits[bit] != &bk_no_bits && all.bits[bit] != &bk_all_bits)
		{
			bk_kernels.extract(all.bits[bit], mask.bits, room, all.lines);
			kept.bits[bit] = room;
		}
	}
	bk_bsi_write_block(writer, &ids, &kept);
	bk_chunk_free(&ids);
}

static void
copy_blocks(BkBsiWriter *writer, const BkBsi *bsi, uint32 from, uint32 to)
{
	for (uint32 i = from; i < to; i++)
		bk_bsi_copy_block(writer, bsi, i, key_at(bsi, i));
}

BkBsi
bk_bsi_restrict(BkSetOp op, const BkBsi *bsi, const BkSet *ids)
{
	BkBsiWriter writer;
	BkBsiWalk walk;
	BkBitString others;
	uint32 untouched = 0; /* the first block after the last one that met the set */

	Assert(op == BK_AND || op == BK_ANDNOT);
	bk_bsi_writer_begin(&writer, bsi->width, op == BK_ANDNOT ? bsi->size : 0);
	for (bk_bsi_walk_begin(&walk, bsi, ids); bk_bsi_walk_next(&walk); untouched = walk.index + 1)
	{
		uint32 positions = walk.block.ids.count;
		BkBsiMask kept = walk.mask;

		if (op == BK_ANDNOT)
		{
			copy_blocks(&writer, bsi, untouched, walk.index);
			bk_kernels.combine(BK_ANDNOT, bk_bsi_mask_all(positions, &others).bits, kept.bits,
							   &others, bk_lines(positions));
			kept = (BkBsiMask){&others, positions - kept.count};
		}
		if (kept.count == positions)
			copy_blocks(&writer, bsi, walk.index, walk.index + 1);
		else if (kept.count > 0)
			write_masked(&writer, &walk.block, kept);
	}
	if (op == BK_ANDNOT)
		copy_blocks(&writer, bsi, untouched, bsi->blocks);
	return bk_bsi_writer_end(&writer);
}
