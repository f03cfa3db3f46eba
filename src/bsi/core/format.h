/* The stored format, which docs/reference/bsi-format.md gives byte for byte, and reading a block of
 * it. */
#ifndef BITKIT_BSI_CORE_FORMAT_H
#define BITKIT_BSI_CORE_FORMAT_H

#include "bsi/core/bits.h"
#include "bsi/core/index.h"

#define BK_BSI_VERSION 1

typedef struct BkBsiHeader
{
	uint8 version;
	uint8 id_bits; /* 32 or 64 */
	uint8 depth;   /* of the deepest block */
	uint8 reserved;
	uint32 blocks;
	uint64 count;
} BkBsiHeader;

#define BK_BSI_HEADER_BYTES 16
#define BK_BSI_ENTRY_BYTES 12

StaticAssertDecl(sizeof(BkBsiHeader) == BK_BSI_HEADER_BYTES, "the header has no padding");

/* What the directory, at the end of the value, says of a block. */
typedef struct BkBsiEntry
{
	uint64 key; /* the high bits that its ids share, as in a BkChunk */
	uint32 count;
	uint32 offset;
} BkBsiEntry;

/* How a block's ids, or one of its slices, are stored. The numbers are part of the format. */
typedef enum BkBsiForm
{
	BK_FORM_EMPTY = 0,
	BK_FORM_FULL = 1,
	BK_FORM_ARRAY = 2,
	BK_FORM_BITS = 3,
	BK_FORM_RUNS = 4
} BkBsiForm;

typedef struct BkBsiBlock
{
	BkChunk ids;
	int depth;
	const char *start;
	const char *slices;   /* the body of the sign slice, which is stored first */
	const char *readable; /* the end of the memory around the block, which kernels may run into */
} BkBsiBlock;

/* One stored slice. Walking from the sign downwards finds each body. */
typedef struct BkBsiSlice
{
	int bit;
	BkBsiForm form;
	const char *body;
} BkBsiSlice;

static inline Size
bk_bsi_directory_offset(const BkBsi *bsi)
{
	return bsi->size - (Size) bsi->blocks * BK_BSI_ENTRY_BYTES;
}

static inline BkBsiEntry
bk_bsi_entry_at(const char *directory, Size index)
{
	const char *entry = directory + index * BK_BSI_ENTRY_BYTES;

	return (BkBsiEntry){bk_load64(entry) >> 16, bk_load16(entry) + 1, bk_load32(entry + 8)};
}

static inline BkBsiEntry
bk_bsi_entry(const BkBsi *bsi, uint32 index)
{
	return bk_bsi_entry_at(bsi->data + bk_bsi_directory_offset(bsi), index);
}

/* The offset of the first byte after a block. */
static inline Size
bk_bsi_block_end(const BkBsi *bsi, uint32 index)
{
	return index + 1 < bsi->blocks ? bk_bsi_entry(bsi, index + 1).offset
								   : bk_bsi_directory_offset(bsi);
}

/* A block starts with its depth, and then half a byte for the form of each part. */
static inline Size
bk_bsi_prefix_bytes(int depth)
{
	return 1 + (Size) (depth + 2) / 2;
}

/* Part 0 is the ids, and part 1 the sign slice. */
static inline BkBsiForm
bk_bsi_form(const char *block, int part)
{
	return (uint8) block[1 + part / 2] >> part % 2 * 4 & 0xF;
}

/* The one form that the format allows for so many ids in so many runs. */
static inline BkBsiForm
bk_bsi_ids_form(uint32 count, uint32 runs)
{
	if (2 + 4 * runs < Min(2 * count, BK_BITSET_BYTES))
		return BK_FORM_RUNS;
	return count <= BK_ARRAY_MAX ? BK_FORM_ARRAY : BK_FORM_BITS;
}

/* The same for a slice. Plain bits are the quickest to read, so a list has to halve the size. */
static inline BkBsiForm
bk_bsi_slice_form(uint32 positions, uint32 ones, uint32 runs)
{
	if (ones == 0 || ones == positions)
		return ones == 0 ? BK_FORM_EMPTY : BK_FORM_FULL;
	if (2 * (2 + Min(2 * ones, 4 * runs)) > (positions + 7) / 8)
		return BK_FORM_BITS;
	return ones <= 2 * runs ? BK_FORM_ARRAY : BK_FORM_RUNS;
}

/*
 * Whether all the bits of a slice are the same, and so equal to its form. Sparse ids make millions
 * of such slices, which are empty or full at random, so readers do not branch on which.
 */
static inline bool
bk_bsi_is_constant(BkBsiForm form)
{
	return form <= BK_FORM_FULL;
}

static inline Size
bk_bsi_ids_bytes(BkBsiForm form, uint32 count, const char *body)
{
	return form == BK_FORM_RUNS ? 2 + 4 * (Size) bk_load16(body) : Min(2 * count, BK_BITSET_BYTES);
}

static inline Size
bk_bsi_slice_bytes(BkBsiForm form, uint32 positions, const char *body)
{
	if (bk_bsi_is_constant(form))
		return 0;
	if (form == BK_FORM_BITS)
		return bk_string_bytes(positions);
	return 2 + (Size) bk_load16(body) * (form == BK_FORM_ARRAY ? 2 : 4);
}

static inline BkBsiSlice
bk_bsi_sign_slice(const BkBsiBlock *block)
{
	return (BkBsiSlice){block->depth - 1, bk_bsi_form(block->start, 1), block->slices};
}

/* Steps to the next lower bit. False, and no step, at bit 0. */
static inline bool
bk_bsi_next_slice(const BkBsiBlock *block, BkBsiSlice *slice)
{
	if (slice->bit == 0)
		return false;
	slice->body += bk_bsi_slice_bytes(slice->form, block->ids.count, slice->body);
	slice->bit--;
	slice->form = bk_bsi_form(block->start, block->depth - slice->bit);
	return true;
}

/* format.c */

/* The index of the first entry in [from, to) whose key is at least `key`, or `to`. */
extern uint32 bk_bsi_seek(const char *directory, uint32 from, uint32 to, uint64 key);

extern BkBsiBlock bk_bsi_block_at(BkBsiEntry entry, const char *start, const char *readable);

/* Every loop over blocks checks for interrupts here. */
extern BkBsiBlock bk_bsi_block(const BkBsi *bsi, uint32 index);

/* The slice as plain bits: in place if it can be, or else written to `room`. */
extern const void *bk_bsi_slice_bits(const BkBsiBlock *block, const BkBsiSlice *slice,
									 uint64_t *room);

/* One value, which must fit bigint. */
extern int64 bk_bsi_value_at(const BkBsiBlock *block, uint32 position);

#endif
