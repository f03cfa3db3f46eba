/*
 * Checking untrusted bytes. A map has exactly one encoding, and every other is refused, which is
 * why equality and hashing can go by the bytes.
 */
#include "prelude.h"

#include "bsi/core/format.h"

static const char truncated[] = "It is truncated.";

/* What decides a part's form. */
typedef struct Census
{
	uint32 ones;
	uint32 runs;
} Census;

/* The items of an array or of a list of runs, all of which must be below `limit`. */
static const char *
list_fault(const char *item, uint32 length, bool has_runs, uint32 limit, Census *census)
{
	int32 last = -2;

	for (uint32 i = 0; i < length; i++, item += has_runs ? 4 : 2)
	{
		int32 first = bk_load16(item);

		if (first <= last + has_runs)
			return "A list is out of order, or has runs that touch.";
		census->runs += first > last + 1;
		last = first + (has_runs ? bk_load16(item + 2) : 0);
		census->ones += last - first + 1;
		if ((uint32) last >= limit)
			return "A list goes past the end of the block.";
	}
	return NULL;
}

static const char *
bits_fault(const char *body, uint32 positions, Census *census)
{
	Size size = bk_string_bytes(positions);
	BkBitString clean;

	if (positions % 8 != 0 && (uint8) body[size - 1] >> positions % 8 != 0)
		return "A slice has bits set past the end of the block.";
	memcpy(&clean, body, size);
	bk_clear_rest_of_line(clean.words, positions);
	census->ones = bk_count_mask(&clean, bk_lines(positions));
	census->runs = bk_kernels.count_runs(&clean, bk_lines(positions));
	return NULL;
}

/* Checks the part at `*at`, and steps over it. */
static const char *
part_fault(const char **at, const char *end, BkBsiForm form, bool is_ids, uint32 count)
{
	const char *body = *at;
	bool has_length = form == BK_FORM_RUNS || (form == BK_FORM_ARRAY && !is_ids);
	uint32 limit = is_ids ? BK_CHUNK_SPAN : count;
	Census census = {.ones = form == BK_FORM_FULL ? count : 0};
	const char *fault = NULL;

	if (form > BK_FORM_RUNS)
		return "A part has an unknown form.";
	if (is_ids && form != BK_FORM_RUNS &&
		form != (count <= BK_ARRAY_MAX ? BK_FORM_ARRAY : BK_FORM_BITS))
		return "The form of its ids does not suit their number.";
	if (has_length && end - body < 2)
		return truncated;

	Size size =
		is_ids ? bk_bsi_ids_bytes(form, count, body) : bk_bsi_slice_bytes(form, count, body);

	if ((Size) (end - body) < size)
		return truncated;
	*at += size;
	if (has_length)
		fault = list_fault(body + 2, bk_load16(body), form == BK_FORM_RUNS, limit, &census);
	else if (form == BK_FORM_ARRAY)
		fault = list_fault(body, count, false, limit, &census);
	else if (form == BK_FORM_BITS)
		fault = bits_fault(body, limit, &census);
	if (fault != NULL)
		return fault;
	if (is_ids && census.ones != count)
		return "It does not have as many ids as the directory says.";
	if (form != (is_ids ? bk_bsi_ids_form(count, census.runs)
						: bk_bsi_slice_form(count, census.ones, census.runs)))
		return "A part is not in the form that its contents call for.";
	return NULL;
}

/* Equal slices are stored alike, so the bytes tell. */
static bool
repeats_sign(const BkBsiBlock *block)
{
	BkBsiSlice sign = bk_bsi_sign_slice(block);
	BkBsiSlice next = sign;

	if (!bk_bsi_next_slice(block, &next) || next.form != sign.form)
		return false;

	Size size = next.body - sign.body;

	return size == bk_bsi_slice_bytes(next.form, block->ids.count, next.body) &&
		   memcmp(sign.body, next.body, size) == 0;
}

static const char *
block_fault(BkBsiEntry entry, const char *start, const char *end)
{
	int depth = (uint8) start[0];

	if (depth < 1 || depth > BK_BSI_MAX_DEPTH)
		return "Its number of slices is out of range.";
	if ((Size) (end - start) < bk_bsi_prefix_bytes(depth))
		return truncated;
	if (depth % 2 == 0 && bk_bsi_form(start, depth + 1) != 0)
		return "The padding after its forms is not zero.";

	const char *at = start + bk_bsi_prefix_bytes(depth);

	for (int part = 0; part <= depth; part++)
	{
		const char *fault = part_fault(&at, end, bk_bsi_form(start, part), part == 0, entry.count);

		if (fault != NULL)
			return fault;
	}
	if (at != end)
		return "It has bytes after its last slice.";

	BkBsiBlock block = bk_bsi_block_at(entry, start, end);

	return repeats_sign(&block) ? "It has more slices than its values need." : NULL;
}

static const char *
blocks_fault(const BkBsi *bsi)
{
	Size start = BK_BSI_HEADER_BYTES;
	uint64 count = 0;
	int depth = 0;

	for (uint32 i = 0; i < bsi->blocks; i++)
	{
		BkBsiEntry entry = bk_bsi_entry(bsi, i);
		Size end = bk_bsi_block_end(bsi, i);

		CHECK_FOR_INTERRUPTS();
		if (i > 0 && entry.key <= bk_bsi_entry(bsi, i - 1).key)
			return "The keys in the directory are out of order.";
		if (entry.key > bk_width_last_member(bsi->width) >> 16)
			return "A key in the directory is too large for 32-bit ids.";
		if (entry.offset != start || end <= start || end > bk_bsi_directory_offset(bsi))
			return "An offset in the directory is wrong, or the value is truncated.";

		const char *fault = block_fault(entry, bsi->data + start, bsi->data + end);

		if (fault != NULL)
			return psprintf("Block %u is invalid. %s", i, fault);
		count += entry.count;
		depth = Max(depth, (uint8) bsi->data[start]);
		start = end;
	}
	if (start != bk_bsi_directory_offset(bsi))
		return "The value has bytes after its header, but no blocks.";
	if (count != bsi->count || depth != bsi->depth)
		return "The header does not agree with the blocks.";
	return NULL;
}

const char *
bk_bsi_fault(const char *data, Size size, int max_depth)
{
	BkBsiHeader header;

	if (size < BK_BSI_HEADER_BYTES)
		return "The value is shorter than its header.";
	memcpy(&header, data, BK_BSI_HEADER_BYTES);
	if (header.version != BK_BSI_VERSION)
		return psprintf("Format version %d is unknown.", header.version);
	if ((header.id_bits != 32 && header.id_bits != 64) || header.reserved != 0)
		return "The header has an unknown id width, or a reserved byte that is not zero.";
	if (header.depth > max_depth)
		return psprintf("Its values have %d bits, and the limit is %d.", header.depth, max_depth);
	if (header.blocks > (size - BK_BSI_HEADER_BYTES) / BK_BSI_ENTRY_BYTES)
		return "The value is shorter than its directory.";

	BkBsi bsi = bk_bsi_view(data, size);

	return blocks_fault(&bsi);
}
