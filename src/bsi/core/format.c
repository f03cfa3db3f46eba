/* Reading the blocks of a stored index. */
#include "prelude.h"

#include "bsi/core/format.h"
#include "roaring/format/format.h"

uint32
bk_bsi_seek(const char *directory, uint32 from, uint32 to, uint64 key)
{
	while (from < to)
	{
		uint32 middle = from + (to - from) / 2;

		if (bk_bsi_entry_at(directory, middle).key < key)
			from = middle + 1;
		else
			to = middle;
	}
	return from;
}

BkBsiBlock
bk_bsi_block_at(BkBsiEntry entry, const char *start, const char *readable)
{
	int depth = (uint8) start[0];
	BkBsiForm form = bk_bsi_form(start, 0);
	const char *ids = start + bk_bsi_prefix_bytes(depth);
	uint8 container = form == BK_FORM_RUNS ? BK_RUN_CONTAINER : bk_plain_form(entry.count);

	return (BkBsiBlock){bk_view_body(entry.key, container, entry.count, ids), depth, start,
						ids + bk_bsi_ids_bytes(form, entry.count, ids), readable};
}

BkBsiBlock
bk_bsi_block(const BkBsi *bsi, uint32 index)
{
	BkBsiEntry entry = bk_bsi_entry(bsi, index);

	CHECK_FOR_INTERRUPTS();
	return bk_bsi_block_at(entry, bsi->data + entry.offset, bsi->data + bsi->size);
}

static void
set_listed_bits(const BkBsiSlice *slice, uint64_t *words)
{
	const char *list = slice->body + 2;
	Size length = bk_load16(slice->body);

	if (slice->form == BK_FORM_RUNS)
		for (Size i = 0; i < length; i++)
			bk_words_add_run(words,
							 (BkChunkRun){bk_load16(list + 4 * i), bk_load16(list + 4 * i + 2)});
	else
		for (Size i = 0; i < length; i++)
		{
			uint16 position = bk_load16(list + 2 * i);

			words[position / 64] |= UINT64CONST(1) << position % 64;
		}
}

const void *
bk_bsi_slice_bits(const BkBsiBlock *block, const BkBsiSlice *slice, uint64_t *room)
{
	Size padded = (Size) bk_lines(block->ids.count) * BK_LINE_BYTES;

	if (bk_bsi_is_constant(slice->form))
		return bk_constant_bits(slice->form);
	if (slice->form == BK_FORM_BITS &&
		(Size) (block->readable - slice->body) >= padded + BK_LINE_BYTES)
		return slice->body;

	memset(room, 0, padded);
	if (slice->form == BK_FORM_BITS)
		memcpy(room, slice->body, bk_string_bytes(block->ids.count));
	else
		set_listed_bits(slice, room);
	return room;
}

static bool
list_has(const BkBsiSlice *slice, uint32 position)
{
	/* Find the last item that starts at or before the position. */
	Size step = slice->form == BK_FORM_RUNS ? 4 : 2;
	const char *item = slice->body + 2;

	for (Size left = bk_load16(slice->body); left > 1; left -= left / 2)
		if (bk_load16(item + left / 2 * step) <= position)
			item += left / 2 * step;

	uint32 first = bk_load16(item);

	return position >= first && position - first <= (step == 4 ? bk_load16(item + 2) : 0U);
}

static inline int64
bit_of(const BkBsiSlice *slice, uint32 position)
{
	if (bk_bsi_is_constant(slice->form))
		return slice->form;
	return slice->form == BK_FORM_BITS ? bk_bit_at(slice->body, position)
									   : list_has(slice, position);
}

int64
bk_bsi_value_at(const BkBsiBlock *block, uint32 position)
{
	BkBsiSlice slice = bk_bsi_sign_slice(block);
	int64 value = -bit_of(&slice, position);

	Assert(block->depth <= BK_BSI_BIGINT_DEPTH);
	while (bk_bsi_next_slice(block, &slice))
		value = 2 * value + bit_of(&slice, position);
	return value;
}
